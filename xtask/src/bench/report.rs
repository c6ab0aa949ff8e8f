//! One Markdown table, printed a row at a time.

use super::case::{Group, Ratio};
use super::entrants::Entrant;
use super::timing::Outcome;

pub struct Report<'a> {
    group: &'a Group,
    entrants: &'a [Entrant],
    /// For each ratio, its values on the rows so far.
    ratios: Vec<Vec<Quotient>>,
}

#[derive(Clone, Copy)]
struct Quotient {
    value: f64,
    /// Whether the time limit stands in for a time.
    is_lower_bound: bool,
}

impl<'a> Report<'a> {
    pub fn begin(group: &'a Group, entrants: &'a [Entrant]) -> Self {
        println!("### {}\n", group.title);
        print!("`cargo xtask bench {}`.", group.name);
        match group.quality {
            "" => println!("\n"),
            quality => println!(" In brackets: {quality}.\n"),
        }
        let titles = entrants.iter().map(|e| e.title).chain(group.ratios.iter().map(|r| r.title));
        print_row("n × p", titles.clone().map(str::to_owned));
        print_row("---", titles.map(|_| "---:".to_owned()));
        Self { group, entrants, ratios: vec![Vec::new(); group.ratios.len()] }
    }

    /// Prints the outcomes, which are in the order of the entrants.
    pub fn row(&mut self, label: &str, outcomes: &[Outcome]) {
        let quotients = Vec::from_iter(self.group.ratios.iter().map(|r| self.divide(r, outcomes)));
        self.ratios.iter_mut().zip(&quotients).for_each(|(all, new)| all.extend(new));
        print_row(label, outcomes.iter().map(cell).chain(quotients.into_iter().map(times)));
    }

    pub fn end(self) {
        let rows = self.group.cases.len();
        if rows > 1 {
            // A mean over only the rows that worked would pass for a mean over all.
            let mean = |all: &Vec<Quotient>| (all.len() == rows).then(|| geometric_mean(all));
            let blanks = self.entrants.iter().map(|_| String::new());
            print_row("geometric mean", blanks.chain(self.ratios.iter().map(mean).map(times)));
        }
        println!();
    }

    fn divide(&self, ratio: &Ratio, outcomes: &[Outcome]) -> Option<Quotient> {
        let outcome = |entrant: &Entrant| {
            Some(&outcomes[self.entrants.iter().position(|own| own.title == entrant.title)?])
        };
        let &Outcome::Timed { seconds: under, .. } = outcome(&ratio.under)? else { return None };
        let quotient = |entrant| match *outcome(entrant)? {
            Outcome::Timed { seconds, .. } => {
                Some(Quotient { value: seconds / under, is_lower_bound: false })
            }
            Outcome::OverLimit(limit) => {
                Some(Quotient { value: limit / under, is_lower_bound: true })
            }
            _ => None,
        };
        ratio.over.iter().filter_map(quotient).min_by(|a, b| a.value.total_cmp(&b.value))
    }
}

fn geometric_mean(all: &[Quotient]) -> Quotient {
    let mean_log = all.iter().map(|each| each.value.ln()).sum::<f64>() / all.len() as f64;
    Quotient { value: mean_log.exp(), is_lower_bound: all.iter().any(|each| each.is_lower_bound) }
}

fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!("| {label} | {} |", Vec::from_iter(cells).join(" | "));
}

fn cell(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Timed { seconds, quality } if quality.is_empty() => duration(*seconds),
        Outcome::Timed { seconds, quality } => format!("{} ({quality})", duration(*seconds)),
        Outcome::OverLimit(limit) => format!("> {limit} s"),
        Outcome::Inapplicable => "–".to_owned(),
        Outcome::NotInstalled => "not run".to_owned(),
        Outcome::Failed => "failed".to_owned(),
    }
}

fn times(quotient: Option<Quotient>) -> String {
    quotient.map_or("–".to_owned(), |Quotient { value, is_lower_bound }| {
        format!("**{}{}×**", if is_lower_bound { "> " } else { "" }, three_digits(value))
    })
}

fn duration(seconds: f64) -> String {
    let (value, unit) = if seconds < 1.0 { (seconds * 1e3, "ms") } else { (seconds, "s") };
    format!("{} {unit}", three_digits(value))
}

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
