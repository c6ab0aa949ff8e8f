//! The table of coefficients, and the tests of whole terms.

use undilute::{CoefficientTable, Summary, TableRow};
use undilute_cli::numbers::{counts, number, p_value, probability, step};

use super::layout::{Page, interval};

/// Every column that holds something. `estimate` heads that of the coefficients.
pub(super) fn coefficients(table: &CoefficientTable, estimate: &str, page: &mut Page) {
    type Cell = fn(&TableRow) -> Option<String>;
    let has_events = table.rows.iter().any(|row| row.events.is_some());
    let mut columns: Vec<(&str, Cell)> = vec![
        ("", |row| Some(row.name.clone())),
        (if has_events { "events / n" } else { "n" }, counts),
        ("probability", |row| {
            row.probability.map(probability).or(row.forced.then(|| "forced".into()))
        }),
        ("reliability", reliability),
        ("naive", |row| row.naive.map(number)),
        (estimate, |row| Some(row.estimate.map_or("reference".into(), number))),
        ("SE", |row| row.standard_error.map(number)),
        ("95% interval", |row| row.interval.map(|[low, high]| interval(low, high))),
    ];
    if table.has_steps() {
        columns.push(("per", |row| row.step.filter(|_| row.level.is_none()).map(step)));
    }
    if table.ratio.is_some() || table.has_steps() {
        columns.push((table.ratio.unwrap_or("difference"), |row| row.effect.map(number)));
        columns.push(("95% interval", |row| {
            row.effect_interval.map(|[low, high]| interval(low, high))
        }));
    }
    columns.push(("p", |row| row.p_value.map(p_value)));
    columns.retain(|column| table.rows.iter().any(|row| column.1(row).is_some()));
    if columns.is_empty() {
        return page.line("The model has no predictors.");
    }
    let cells = |row| columns.iter().map(|column| column.1(row).unwrap_or_default()).collect();
    page.table(columns.iter().map(|column| column.0), table.rows.iter().map(cells));
    if table.rows.iter().any(|row| row.reading_reliability.is_some()) {
        page.line("A reliability is that of the mean of the readings, with that of one reading in brackets.");
    }
}

fn reliability(row: &TableRow) -> Option<String> {
    let of_one = row.reading_reliability.map(|share| format!(" ({share:.2})"));
    Some(format!("{:.2}{}", row.reliability?, of_one.unwrap_or_default()))
}

pub(super) fn joint_tests(fit: &Summary, page: &mut Page) {
    let Some(tests) =
        fit.inference.as_ref().map(|own| own.joint_tests).filter(|all| !all.is_empty())
    else {
        return;
    };
    page.line("Wald tests of whole terms:");
    let rows = tests.iter().map(|test| {
        let freedom = test.degrees_of_freedom.to_string();
        vec![test.term.clone(), number(test.statistic), freedom, p_value(test.p_value)]
    });
    page.table(["", "χ²", "df", "p"], rows);
}
