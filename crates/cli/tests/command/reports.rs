//! Formulas, designs and survival times, and the tables, figures and scores that come of them.

use crate::Desk;

/// A cohort of 240 in 12 clusters of 6 strata, with a label that a spreadsheet would run.
fn cohort() -> Desk {
    let wave = |i: u32, k: f64| (f64::from(i) * k).sin();
    let line = |i: u32| {
        let (x, arm) = (10.0 * wave(i, 1.1), ["=A1", "high", "low"][i as usize % 3]);
        let risk = 0.1 * x + 1.5 * wave(i, 7.7) + wave(i / 4, 5.0) + f64::from(i % 3) / 2.0;
        let (time, died, sick) =
            ((-risk).exp(), u8::from(!i.is_multiple_of(4)), u8::from(risk > 0.5));
        let design = format!("{},{},{},{}", i / 4, i / 20 % 2, i / 40, 1.5 + f64::from(i % 5));
        format!("{i:04},{x},{},{arm},{risk},{sick},{time},{died},{design}\n", wave(i, 2.3))
    };
    let desk = Desk::new();
    let header = "code,x,z,arm,y,sick,time,died,subject,psu,area,w";
    desk.write("data.csv", &format!("{header}\n{}", String::from_iter((0..240).map(line))));
    desk
}

#[track_caller]
fn assert_says(text: &str, expected: &[&str]) {
    expected.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

#[test]
fn the_table_holds_the_jsons_numbers_and_keeps_text_as_text() {
    let desk = cohort();
    let fit = desk.json("fit data.csv --formula sick~x+arm --penalty none --reference arm=low --per x=10 --table t.csv");
    let table = desk.read("t.csv");
    let lines = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
    let cell =
        |row: usize, key: &str| lines[row][lines[0].iter().position(|own| *own == key).unwrap()];
    let number = |row, key| cell(row, key).parse::<f64>().unwrap();
    assert_eq!(number(2, "p_value"), fit["p_values"]["x"]);
    assert_eq!(number(2, "ratio"), (10.0 * fit["coefficients"]["x"].as_f64().unwrap()).exp());
    assert_eq!(
        ["level", "reference", "rows", "estimate"].map(|key| cell(3, key)),
        ["\"low\"", "TRUE", "80", ""]
    );
    assert_eq!(["name", "level"].map(|key| cell(4, key)), ["\"arm==A1\"", "\"'=A1\""]);
}

#[test]
fn each_kind_of_model_says_what_a_reader_needs() {
    let desk = cohort();
    let cases: [(&str, &[&str]); 6] = [
        ("--formula sick~x+arm", &["reference", "events / n", "odds ratio", "Wald tests"]),
        ("--formula log(time)~x --per sd", &["of log(time)", "per", "difference"]),
        (
            "--response died --time time --strata arm --ties breslow --predictors x",
            &[
                "hazard ratio",
                "(180 rows)",
                "strata of arm",
                "Breslow's",
                "Partial log-lik",
                "Concordance",
            ],
        ),
        (
            "--formula y~x --weights w --cluster psu --design-strata area",
            &["12 sampling units in 6 strata", "design-based, on 6 degrees"],
        ),
        ("--formula y~x --frequency died", &["stand for 180 observations"]),
        ("--formula sick~x+(1|subject)", &["Logistic mixed", "60 groups", "same random effects"]),
    ];
    for (arguments, expected) in cases {
        let report = desk.succeed(&format!("fit data.csv --penalty none {arguments}"));
        assert_says(&report, expected);
        assert_eq!(report.contains("(intercept)"), !arguments.contains("--time"), "{report}");
        assert!(!report.contains("NaN") && !report.contains("residual"), "{report}");
    }
}

#[test]
fn predictions_carry_their_id_and_score_themselves() {
    let desk = cohort();
    let fit =
        desk.json("fit data.csv --formula Surv(time,died)~x+z --penalty none --save cox.json");
    let hazards = desk.json("predict cox.json data.csv");
    let [scored, fitted] = [&hazards["performance"], &fit].map(|own| own["concordance"].as_f64());
    assert!((scored.unwrap() - fitted.unwrap()).abs() < 1e-12);
    let output = desk.command("predict cox.json data.csv --id code --at 0.5").output().unwrap();
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["by time 0.5", "score: on 240 rows, concordance"],
    );
    assert!(output.stdout.starts_with(b"code,prediction\n\"0000\",0."));

    desk.write("new.csv", "x,z\n1,0\n");
    let unscored = desk.command("predict cox.json new.csv --json").output().unwrap();
    assert!(
        unscored.stderr.is_empty()
            && !String::from_utf8_lossy(&unscored.stdout).contains("performance")
    );
    desk.write("odd.csv", "x,z,died,time\n1,0,1,-3\n");
    let output = desk.command("predict cox.json odd.csv").output().unwrap();
    assert!(output.status.success());
    assert_says(&String::from_utf8_lossy(&output.stderr), &["not scored", "'time' holds -3"]);
}

#[test]
fn validation_is_reported_and_the_path_can_be_left_out() {
    let (desk, fit) = (cohort(), "fit data.csv --response sick --predictors x,z --tune bic");
    assert_says(&desk.succeed(&format!("{fit} --validate")), &["each of 10 folds", "AUC", "Brier"]);
    let lean = desk.json(&format!("{fit} --validate 3 --no-path"));
    assert_eq!((&lean["performance"]["folds"], &lean["path"]), (&3.into(), &serde_json::json!([])));
    assert_eq!(lean["coefficients"], desk.json(fit)["coefficients"]);
}

#[test]
fn a_file_of_groups_makes_columns_enter_together() {
    let desk = cohort();
    let chosen = |more: &str| {
        let fit =
            desk.json(&format!("fit data.csv --response y --predictors x,z --lambda 0.3 {more}"));
        fit["coefficients"].as_object().unwrap().len()
    };
    desk.write("groups.csv", "gene,pathway\nx,1\nz,1\n");
    desk.write("turned.csv", "group,gene\np,x\np,z\n");
    assert_eq!(
        ["", "--column-groups groups.csv", "--column-groups turned.csv"].map(chosen),
        [1, 2, 2]
    );
}

#[test]
fn the_forest_plot_prints_the_table() {
    let desk = cohort();
    desk.succeed(
        "fit data.csv --formula sick~x+arm+ns(z,2) --penalty none --per x=10 --forest f.svg",
    );
    let expected =
        ["Odds ratio (95% CI)", "x, per 10", "reference", "Events / n", "ns(z, 2)", "&lt;0.001"];
    assert_says(&desk.read("f.svg"), &expected);
}

#[test]
fn bad_usage_is_named() {
    let desk = cohort();
    desk.succeed("fit data.csv --formula y~x --penalty none --save linear.json");
    for (arguments, cause) in [
        ("fit data.csv", "--response"),
        ("fit data.csv --formula y~x --predictors z", "--predictors"),
        ("fit data.csv --formula y~x --per x", "COL=UNITS"),
        ("fit data.csv --formula y~x --validate 1", "at least 2"),
        ("fit data.csv --formula y~x --reliability 0.8,0.9 --table t.csv", "--table"),
        ("fit data.csv --formula y~x --column-groups data.csv", "two columns"),
        ("predict linear.json data.csv --id cod", "did you mean 'code'"),
        ("predict linear.json data.csv --at 5", "Cox"),
    ] {
        let output = desk.command(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments}");
        assert_says(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}
