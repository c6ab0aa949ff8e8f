//! Results as text for a person to read.

mod coefficients;
mod fit;
pub mod json;
mod layout;

use std::collections::BTreeSet;

use undilute::{
    Deming, DemingErrors, Fit, Impute, Note, Performance, Screened, Statistic, Summary,
};
use undilute_cli::numbers::{number, probability};

pub use fit::fit;
pub use layout::printable;
use layout::{Page, count, interval};

/// A model's performance on new rows, in one line.
pub fn score(performance: &Performance) -> String {
    let measures = performance.measures().map(|(name, value)| format!("{name} {}", number(value)));
    format!("on {}, {}", count(performance.rows, "row"), Vec::from_iter(measures).join(", "))
}

/// The fits under each guess at the reliability, side by side.
pub fn sensitivity(guesses: &[f64], fits: &[undilute::Result<Fit>]) -> String {
    let first = fits.iter().flatten().next().expect("a sensitivity analysis has at least one fit");
    let is_shared = |note: &&Note| fits.iter().flatten().all(|fit| fit.notes.contains(note));
    crate::context::tell_notes(&Vec::from_iter(first.notes.iter().filter(is_shared).cloned()));
    let mut page = Page::default();
    page.line(&format!("{}, under each assumed reliability", fit::title(first)));
    fit::classes(first, &mut page);
    let summaries = Vec::from_iter(fits.iter().map(|fit| fit.as_ref().ok().map(Fit::summary)));
    let row = |name: &str, cell: &dyn Fn(&Summary) -> Option<String>| {
        let cell = |fit: &Option<Summary>| {
            fit.as_ref().map_or("fails".into(), |fit| cell(fit).unwrap_or(".".into()))
        };
        Vec::from_iter([name.to_owned()].into_iter().chain(summaries.iter().map(cell)))
    };
    let chosen: BTreeSet<&str> = fits
        .iter()
        .flatten()
        .flat_map(|fit| fit.named(&fit.coefficients))
        .map(|term| term.0)
        .collect();
    let mut rows = Vec::from_iter(
        first.survival.is_none().then(|| row("(intercept)", &|fit| Some(number(fit.intercept)))),
    );
    for (column, name) in
        first.names.iter().enumerate().filter(|own| chosen.contains(own.1.as_str()))
    {
        let place = |fit: &Summary| fit.names.iter().position(|other| other == name);
        rows.push(row(&first.label(column), &|fit| {
            fit.coefficients.get(place(fit)?).copied().map(number)
        }));
        if first.posterior.is_some() || first.margins().is_some() {
            let bounds = |fit: &Summary| fit.interval(Some(place(fit)?));
            rows.push(row("  95% interval", &|fit| {
                bounds(fit).map(|[low, high]| interval(low, high))
            }));
        }
        if first.posterior.as_ref().is_some_and(|own| !own.forced.contains(&column)) {
            let chance =
                |fit: &Summary| fit.posterior.as_ref()?.inclusion.get(place(fit)?).copied();
            rows.push(row("  probability", &|fit| Some(probability(chance(fit).unwrap_or(0.0)))));
        }
    }
    page.table(
        ["reliability".to_owned()].into_iter().chain(guesses.iter().map(f64::to_string)),
        rows,
    );
    if first.inference.is_none() {
        page.line("A dot is a predictor that was not chosen.");
    }
    for (guess, fit) in guesses.iter().zip(fits) {
        match fit {
            Ok(fit) => (fit.notes.iter().filter(|note| !is_shared(note)))
                .for_each(|note| page.line(&format!("At {guess}: {note}."))),
            Err(error) => page.line(&format!("At {guess} the correction breaks down: {error}.")),
        }
    }
    page.finish()
}

pub fn screening(
    screened: &Screened,
    response: &str,
    statistic: Statistic,
    impute: Impute,
) -> String {
    let (result, mut page) = (&screened.screening, Page::default());
    let (kept, columns) = (result.ranking.kept(), count(screened.names.len(), "column"));
    page.line(&format!(
        "Screening of {columns} against {response}, on {}",
        count(result.rows_used, "row")
    ));
    page.line(&format!("Kept the top {} by squared {}.", kept.len(), statistic.description()));
    if result.missing > 0 {
        let rows = count(result.missing, "row");
        page.line(&format!("The response is missing in {rows}, which {}.", impute.description()));
    }
    let mut others = Vec::new();
    if let Some(explanation) = &result.explanation {
        others.extend(
            explanation.missingness.as_ref().map(|ranking| ("top for missingness", ranking)),
        );
        others.push(("top on complete rows", &explanation.complete_rows));
    }
    let row = |(rank, &column): (usize, &usize)| {
        let marks = others
            .iter()
            .map(|other| if other.1.kept().contains(&column) { "yes" } else { "no" }.to_owned());
        let cells = [
            screened.names[column].clone(),
            (rank + 1).to_string(),
            number(result.ranking.scores()[column]),
        ];
        cells.into_iter().chain(marks).collect()
    };
    page.table(
        ["column", "rank", "score"].into_iter().chain(others.iter().map(|other| other.0)),
        kept.iter().enumerate().map(row),
    );
    if others.len() == 2 {
        page.line("A column that is top for missingness but not on complete rows may explain only who responds.");
    }
    page.finish()
}

pub fn deming(line: &Deming, x: &str, y: &str, errors: &DemingErrors) -> String {
    let mut page = Page::default();
    page.line(&format!("Deming regression of {y} on {x}, on {}", count(line.points.len(), "row")));
    match errors {
        DemingErrors::Ratio(ratio) => page
            .line(&format!("The error variance of {y} is taken to be {ratio} times that of {x}.")),
        DemingErrors::Deviations { x, y } | DemingErrors::DeviationsWithoutScatter { x, y } => {
            page.line(&format!("Each point's standard deviations are in {x} and {y}."))
        }
    }
    if let Some(scatter) = line.scatter {
        let scatter = number(scatter);
        page.line(&format!(
            "The true {y} scatters about the line with a standard deviation of {scatter}."
        ));
    } else if matches!(errors, DemingErrors::DeviationsWithoutScatter { .. }) {
        page.line("The true points are taken to lie on the line.");
    }
    let rows = [("intercept", line.intercept), ("slope", line.slope)].map(|(name, estimate)| {
        let reach = line.interval_multiplier * estimate.standard_error;
        let (value, error) = (number(estimate.value), number(estimate.standard_error));
        vec![
            name.to_owned(),
            value,
            error,
            interval(estimate.value - reach, estimate.value + reach),
        ]
    });
    page.table(["", "estimate", "jackknife SE", "95% interval"], rows);
    page.finish()
}
