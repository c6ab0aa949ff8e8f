//! The files that the command reads and writes.

use crate::Desk;

const FIT: &str = "--response y --penalty none";
/// y = 1 + 2x.
const LINE: &str = "x,y\n0,1\n1,3\n2,5\n4,9\n";

#[test]
fn blank_rows_are_predicted_but_not_fitted() {
    let desk = Desk::new();
    desk.write("clean.csv", LINE);
    desk.write("gaps.csv", &LINE.replace('\n', "\n,\n\n"));
    let fit = |file| desk.command(&format!("fit {file} {FIT} --save model.json")).output().unwrap();
    assert_eq!(fit("gaps.csv"), fit("clean.csv"));
    for file in ["x,z\n1,0\n,\n3,0\n\n", "x\n1\n\n3\n\n\n"] {
        desk.write("new.csv", file);
        let printed = desk.succeed("predict model.json new.csv");
        let values = printed.lines().skip(1).map(|line| line.parse().ok().map(f64::round));
        assert_eq!(Vec::from_iter(values), [Some(3.0), None, Some(7.0)]);
    }
}

#[test]
fn the_options_reach_the_reader() {
    let desk = Desk::new();
    let file = b"\xe4;y\nunits;mg\nNA;1,5\n\"EU;4\nNA;2,5\n\"EU;6\n";
    std::fs::write(desk.0.path().join("odd.csv"), file).unwrap();
    let fit = desk.json(&format!(
        "fit odd.csv {FIT} --encoding windows-1251 --separator ; --decimal , --quote none \
         --data-line 3 --not-na \u{434}=NA"
    ));
    assert!((fit["coefficients"]["\u{434}=NA"].as_f64().unwrap() + 3.0).abs() < 1e-9);
}

#[test]
fn outputs_are_checked_before_the_data_are_read() {
    for (arguments, cause) in [
        ("fit absent.csv --response y --save no/model.json", "cannot write no/model.json"),
        ("screen absent.csv --response y --plot no/plot.svg", "cannot write no/plot.svg"),
        ("deming absent.csv --x x --y y --plot .", "cannot write ."),
        ("fit absent.csv --response y --save out --plot ./out", "would replace"),
    ] {
        let message = Desk::new().command(arguments).output().unwrap().stderr;
        assert!(String::from_utf8(message).unwrap().contains(cause), "{arguments}");
    }
}
