//! A study's Markdown page, and the files that go with it.

use std::collections::BTreeMap;

use anyhow::Result;
use undilute_cli::plot::Figure;

use super::results::Results;
use super::runner::{Replicates, Runner};
use super::studies::Study;

/// The name under which a repository page shows a folder's text.
pub const PAGE: &str = "README.md";

pub struct Report {
    page: String,
    attachments: Vec<(String, String)>,
    failures: usize,
}

impl Report {
    pub fn new(study: &Study, runner: Runner) -> Self {
        let Study { name, title, question, .. } = study;
        let replicates = match runner.replicates {
            Replicates::Full => String::new(),
            Replicates::Quick => " --quick".to_owned(),
            Replicates::Given(count) => format!(" --replicates {count}"),
        };
        let options = format!("--seed {}{replicates}", runner.seed);
        let page = format!(
            "# {title}\n\n{question}\n\nMade by `cargo xtask reproduce {name} {options}`. \
             See [how to read the tables](../{PAGE}#reading-them).\n"
        );
        Self { page, attachments: Vec::new(), failures: 0 }
    }

    /// Adds a paragraph, a list or a table.
    pub fn text(&mut self, markdown: &str) {
        self.page += &format!("\n{markdown}\n");
    }

    pub fn section(&mut self, heading: &str, markdown: &str) {
        self.text(&format!("## {heading}\n\n{markdown}"));
    }

    pub fn figure(&mut self, name: &str, caption: &str, figure: &Figure) -> Result<()> {
        self.text(&format!("![{caption}]({name}.svg)\n\n*{caption}*"));
        self.attachments.push((format!("{name}.svg"), figure.svg()?));
        Ok(())
    }

    /// Attaches a simulation's records, and says how many there are and which of them failed.
    pub fn account_for(&mut self, results: &Results) {
        self.attachments.push((format!("{}.csv", results.name), results.csv()));
        let mut groups = BTreeMap::new();
        for (record, error) in results.failures() {
            let first = (0, record.replicate, error);
            groups.entry((record.setting, record.method)).or_insert(first).0 += 1;
        }
        let (failed, fits) = (results.failures().count(), results.records.len());
        self.failures += failed;
        self.text(&format!(
            "Replicates of each setting: {}. Failed fits: {failed} of {fits}.",
            results.replicates
        ));
        if failed > 0 {
            let rows = groups.into_iter().map(|((setting, method), (count, replicate, error))| {
                let first = format!("replicate {replicate}: {error}");
                vec![results.settings[setting].clone(), method.to_owned(), count.to_string(), first]
            });
            self.text(&table(["setting", "method", "failed", "first failure"], rows));
        }
    }

    pub fn failures(&self) -> usize {
        self.failures
    }

    /// The name and content of each file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let attachments = self.attachments.iter().map(|(name, text)| (&name[..], &text[..]));
        attachments.chain([(PAGE, &self.page[..])])
    }
}

/// A Markdown table.
pub fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let header = Vec::from_iter(header.into_iter().map(str::to_owned));
    let rule = vec!["---".to_owned(); header.len()];
    let lines = [header, rule].into_iter().chain(rows).map(|cells| {
        let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|")));
        format!("| {} |", cells.join(" | "))
    });
    Vec::from_iter(lines).join("\n")
}
