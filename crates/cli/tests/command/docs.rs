//! The commands in the README and the docs run, and print what is shown.

use crate::{Desk, repository};

fn pages() -> Vec<String> {
    let docs =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.is_file()).chain([repository().join("README.md")]);
    paths.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// Rounding differs between processors, and can send a Markov chain another way. So of a posterior's
/// report only the title, and the estimates that are all but certain, must agree, and those to 10%.
fn agree(printed: &str, shown: &str) -> bool {
    if !shown.contains("posterior medians") {
        return printed == shown;
    }
    let estimate = |report: &str, name: &str| {
        let line = report.lines().find(|line| line.split_whitespace().next() == Some(name))?;
        line.split(" to ").next()?.split_whitespace().nth_back(1)?.parse::<f64>().ok()
    };
    let mut certain =
        shown.lines().filter(|line| line.starts_with("  ") && line.contains(" >0.99 "));
    printed.lines().next() == shown.lines().next()
        && certain.all(|line| {
            let name = line.split_whitespace().next().unwrap();
            estimate(printed, name)
                .zip(estimate(shown, name))
                .is_some_and(|(a, b)| (a / b - 1.0).abs() < 0.1)
        })
}

#[test]
fn console_blocks_are_true() {
    let mut commands = 0;
    for page in pages() {
        let desk = Desk::new();
        for block in page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            for entry in block.replace("\\\n", " ").split("\n$ ").skip(1) {
                let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
                let arguments = command
                    .strip_prefix("undilute")
                    .or(command.strip_prefix("cargo run --release --"));
                let printed =
                    desk.succeed(arguments.unwrap_or_else(|| panic!("not our command: {command}")));
                assert!(shown.is_empty() || agree(&printed, shown), "{command} prints\n{printed}");
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_option_is_in_the_reference() {
    let reference = ["command.md", "input.md"]
        .map(|page| std::fs::read_to_string(repository().join("docs").join(page)).unwrap())
        .concat();
    for name in ["fit", "predict", "screen", "deming"] {
        let help = Desk::new().succeed(&format!("{name} --help"));
        for option in help
            .lines()
            .filter_map(|line| line.split_whitespace().next())
            .filter(|word| word.starts_with("--"))
        {
            assert!(reference.contains(option), "{option} is not documented");
        }
    }
}

/// The cells of a line of a Markdown table.
fn cells(line: &str) -> Vec<&str> {
    line.trim_matches('|').split('|').map(str::trim).collect()
}

#[test]
fn the_table_of_what_each_method_takes_is_true() {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let mut lines = page.lines().skip_while(|line| !line.starts_with("| method |"));
    let header = cells(lines.next().unwrap());
    let rows = Vec::from_iter(lines.skip(1).take_while(|line| line.starts_with('|')).map(cells));
    assert!(rows.len() > 4 && header.len() > 6);

    let (desk, wave) = (Desk::new(), |i: u32, k: f64| (f64::from(i) * k).sin());
    let line = |i: u32| {
        let (x, y) =
            (wave(i, 1.1), (0.7 * wave(i, 1.1) + wave(i, 7.7) + 0.3 * wave(i / 4, 5.0)).exp());
        let z = if i.is_multiple_of(9) { String::new() } else { wave(i, 2.3).to_string() };
        format!("{x},{z},{y},{},{},{}\n", u8::from(y > 1.0), i / 4, 1 + i % 3)
    };
    desk.write("data.csv", &format!("x,z,y,b,g,w\n{}", String::from_iter((0..200).map(line))));
    for row in rows {
        for (feature, takes) in header.iter().zip(&row).skip(2) {
            let (method, feature) = (row[1].trim_matches('`'), feature.split('`').nth(1).unwrap());
            let is_binary = [method, feature].iter().any(|own| own.contains("--time"))
                || feature.contains("binomial");
            let response = if is_binary { "b" } else { "y" };
            let repeated = if method.contains(feature) { "" } else { feature };
            let arguments =
                format!("fit data.csv --response {response} --predictors x,z {method} {repeated}");
            let output = desk.command(&arguments).output().unwrap();
            let expected = if *takes == "yes" { 0 } else { 2 };
            assert_eq!(output.status.code(), Some(expected), "{arguments}: {output:?}");
        }
    }
}
