//! The commands in the README and the docs run, and print what is shown.

use crate::{Desk, repository};

fn pages() -> Vec<String> {
    let docs =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.is_file()).chain([repository().join("README.md")]);
    paths.map(|path| std::fs::read_to_string(path).unwrap()).collect()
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
                assert!(shown.is_empty() || printed == shown, "{command} prints\n{printed}");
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
