//! The command as a user runs it.

mod docs;
mod files;
mod reports;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An empty folder to run in. Arguments under `docs/data/` name the repository's samples.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, contents: &str) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let located = |word: &str| {
            if word.starts_with("docs/data/") { repository().join(word) } else { word.into() }
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_undilute"));
        // As in a shell, what is between single quotes is one word.
        let words = arguments.split('\'').enumerate().flat_map(|(place, part)| match place % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        command.args(words.map(located)).current_dir(&self.0);
        command
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{arguments} --json"))).unwrap()
    }
}

const SWISS: &str = "docs/data/swiss.csv --response Fertility";

#[test]
fn swiss_tends_to_least_squares_as_lambda_falls() {
    for solver in ["lars", "descent"] {
        let fit = Desk::new().json(&format!(
            "fit {SWISS} --exclude Examination --penalty adaptive --solver {solver} --lambda 1,1e-9"
        ));
        let slopes = fit["coefficients"].as_object().unwrap().values();
        let expected = [62.10131, -0.154_617, -0.980_264, 0.124_666, 1.078_442];
        assert_eq!(slopes.len(), 4);
        for (found, expected) in [&fit["intercept"]].into_iter().chain(slopes).zip(expected) {
            assert!(
                (found.as_f64().unwrap() / expected - 1.0).abs() < 5e-6,
                "{found} is not {expected}"
            );
        }
    }
}

#[test]
fn json_has_the_documented_keys() {
    let grouped = "docs/data/nhanes.csv --response bmi --predictors age,waist --group ethnicity";
    for (arguments, keys) in [
        (
            format!("fit {SWISS}"),
            "rows_used intercept coefficients lambda radius converged seconds/read seconds/compute",
        ),
        (
            format!("fit {SWISS}"),
            "path/0/lambda path/0/radius path/0/intercept path/0/coefficients path/0/kkt path/0/cv_mean path/0/cv_se",
        ),
        (
            format!("fit {SWISS} --reliability 0.95"),
            "naive_coefficients/Education reliability/Education inclusion/Education intervals/Education/1 credible_sets/0/columns/0 credible_sets/0/probability",
        ),
        (
            format!("fit {SWISS} --reliability 0.95 --penalty none"),
            "standard_errors/Catholic attenuation/matrix",
        ),
        (
            format!("fit {SWISS} --reliability Education=0.9,1"),
            "sensitivity/1/assumed_reliability sensitivity/1/coefficients",
        ),
        (
            format!("fit {SWISS} --penalty adaptive"),
            "gamma initial penalty_factors/Catholic cv_grid/0/cv_mean",
        ),
        (
            format!("fit {grouped} --penalty none"),
            "variance_components/residual variance_components/random/0/0 log_likelihood",
        ),
        (
            format!("screen {SWISS} --explain"),
            "rows_used missing kept/0 scores/Catholic kept_for_missingness kept_on_complete_rows",
        ),
        (
            "deming docs/data/swiss.csv --x Education --y Examination".into(),
            "rows_used intercept slope standard_errors/slope",
        ),
    ] {
        let found = Desk::new().json(&arguments);
        keys.split(' ').for_each(|key| {
            assert!(found.pointer(&format!("/{key}")).is_some(), "{arguments}: no {key}")
        });
    }
}

#[test]
fn the_error_may_be_stated_in_any_of_its_forms() {
    let desk = Desk::new();
    desk.write("row.csv", "Education,Catholic\n5,40\n");
    desk.write("square.csv", ",Education,Catholic\nEducation,5,0\nCatholic,0,40\n");
    desk.write("named.csv", "name,Education,Catholic\nEducation,5,0\nCatholic,0,40\n");
    let fit = |error: &str| {
        desk.json(&format!("fit {SWISS} --penalty none {error}"))["coefficients"].take()
    };
    let named = fit("--error-variance Education=5 --error-variance Catholic=40");
    assert_ne!(named, fit(""));
    assert_eq!(
        named,
        fit(
            "--error-variance 5 --error-variance Catholic=40 --error-free Agriculture,Examination,Infant.Mortality"
        )
    );
    assert_eq!(named, fit("--error-covariance row.csv"));
    assert_eq!(named, fit("--error-covariance square.csv"));
    assert_eq!(named, fit("--error-covariance named.csv"));
}

#[test]
fn a_saved_model_predicts_by_name_with_null_for_blanks() {
    let desk = Desk::new();
    desk.write("train.csv", "=1+1,<b>&,y\n1,a,3\n2,b,6\n3,a,7\n4,b,10\n");
    desk.write("new.csv", "<b>&;unused;=1+1\nb;x;0,5\na;y;\n");
    desk.succeed("fit train.csv --response y --penalty none --save model.json --plot plot.svg");
    let predictions = desk.json("predict model.json new.csv")["predictions"].take();
    assert!((predictions[0].as_f64().unwrap() - 3.0).abs() < 1e-9 && predictions[1].is_null());
    assert!(desk.read("plot.svg").contains("&lt;b&gt;&amp;=b"));
}

#[test]
fn failures_have_a_status_and_a_cause_and_leave_files_alone() {
    let desk = Desk::new();
    desk.write("model.json", "precious");
    for (arguments, status, cause) in [
        (format!("fit {SWISS}y --save model.json"), 1, "did you mean 'Fertility'?"),
        (format!("fit {SWISS} --error-variance 50"), 1, "stated for 'Infant.Mortality'"),
        (format!("fit {SWISS} --save absent/model.json"), 1, "cannot write absent/model.json"),
        ("fit model.json --response y --save model.json".into(), 1, "would replace"),
        ("fit absent.csv --response y".into(), 1, "absent.csv"),
        ("predict model.json docs/data/swiss.csv".into(), 1, "not a usable model"),
        (format!("fit {SWISS} --lambda -1"), 2, "lambda must be zero or more"),
        (format!("fit {SWISS} --group Education --solver lars"), 2, "cannot be combined with"),
        (format!("fit {SWISS} --plot fit.PNG"), 2, "plots are SVG"),
        (format!("fit {SWISS} --penalty ridge"), 2, "elastic-net"),
    ] {
        let output = desk.command(&arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && message.contains(cause),
            "{arguments}: {message}"
        );
        assert_eq!((output.stdout.len(), desk.read("model.json").as_str()), (0, "precious"));
    }
}

#[test]
fn a_closed_pipe_is_not_a_failure() {
    let desk = Desk::new();
    let mut command = desk.command("fit - --response y --penalty none");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"x,y\n1,1\n2,3\n3,4\n").unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_subcommand_has_an_example_and_completions() {
    let (desk, completions) = (Desk::new(), Desk::new().succeed("completions bash"));
    for name in ["fit", "predict", "screen", "deming"] {
        assert!(desk.succeed(&format!("{name} --help")).contains(&format!("\n  undilute {name} ")));
        assert!(completions.contains(name));
    }
}

#[test]
fn the_report_says_what_its_numbers_are() {
    let desk = Desk::new();
    let line = |i: u32| {
        format!(
            "{},{}\n",
            1.5 + f64::from(i % 7),
            ["control", "case"][(i % 7 + i % 5 > 5) as usize]
        )
    };
    desk.write("data.csv", &format!("dose,status\n{}", String::from_iter((0..70).map(line))));
    let report =
        desk.succeed("fit data.csv --response status --log dose --reliability 0.9 --tune cv-min");
    for expected in
        ["The event is case (30 rows), against control (40 rows).", "log(dose)", "shrunken"]
    {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn declarations_about_values_reach_the_checks() {
    let desk = Desk::new();
    let line = |i: u32| {
        format!(
            "{},{},{}.5\n",
            if i < 4 { 9 } else { i % 2 },
            ["up", "Up", "down"][i as usize % 3],
            i % 11
        )
    };
    desk.write("data.csv", &format!("smoker,way,y\n{}", String::from_iter((0..60).map(line))));
    let fit = "fit data.csv --response y --penalty none";
    assert_eq!(desk.command(fit).output().unwrap().status.code(), Some(1));
    let count = |options: &str| {
        desk.json(&format!("{fit} {options}"))["coefficients"].as_object().unwrap().len()
    };
    assert_eq!([count("--not-na 9"), count("--na smoker=9 --text way")], [2, 3]);
}
