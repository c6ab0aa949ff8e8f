//! The panel of a model's effects, each for one standard deviation so that they compare.

use undilute::{Coefficients, Fit};

use super::{Axis, Ink, Layer, Panel};

pub(super) const MOST_ROWS: usize = 40;
pub(super) const PER_SD: &str = "coefficient for one standard deviation";

/// A column's coefficient for one standard deviation of its true values.
pub(super) fn per_sd(fit: &Fit, of: &Coefficients, column: usize) -> f64 {
    of.get(column) * fit.sds[column]
}

/// The model's columns, from the largest effect in size.
pub(super) fn largest(fit: &Fit, most: usize) -> Vec<usize> {
    let mut terms = fit.coefficients.terms.clone();
    let size = |&(column, value): &(usize, f64)| value.abs() * fit.sds[column];
    terms.sort_by(|a, b| size(b).total_cmp(&size(a)));
    terms.into_iter().take(most).map(|term| term.0).collect()
}

/// A title that says so if only some of the model's columns are named, or if it has none.
pub(super) fn titled_with_share(title: &str, fit: &Fit, named: usize) -> String {
    match fit.coefficients.terms.len() {
        0 => format!("{title}: no column was selected"),
        size if size > named => format!("{title}: the {named} largest of {size} are named"),
        _ => title.to_owned(),
    }
}

/// The effects, with their intervals and their uncorrected values where the fit has them.
pub(super) fn estimates(fit: &Fit) -> Panel {
    let (columns, summary, ink) = (largest(fit, MOST_ROWS), fit.summary(), Ink::Series(0));
    let rows = || (0..).map(f64::from).zip(columns.iter().copied());
    let markers =
        |of: &Coefficients| Layer::points(rows().map(|(y, column)| (per_sd(fit, of, column), y)));
    let intervals = Vec::from_iter(rows().filter_map(|(y, column)| {
        Some(summary.interval(Some(column))?.map(|end| (end * fit.sds[column], y)))
    }));
    let mut layers = vec![Layer::vertical(0.0).ink(Ink::Faint)];
    if !intervals.is_empty() {
        layers.push(Layer::bars(intervals).ink(ink).legend("95% interval"));
    }
    let naive = fit.correction.as_ref().and_then(|correction| correction.naive.as_ref());
    let (title, name) = match naive.filter(|_| !columns.is_empty()) {
        Some(naive) => {
            layers.push(markers(naive).ink(Ink::Series(1)).legend("naive"));
            ("Naive and corrected", "corrected")
        }
        None => ("Effects", "estimate"),
    };
    layers.extend((!columns.is_empty()).then(|| markers(&fit.coefficients).ink(ink).legend(name)));
    let names = Axis::categories("", columns.iter().map(|&column| fit.label(column)));
    let title = titled_with_share(title, fit, columns.len());
    Panel::new(&title, Axis::linear(PER_SD), names.reversed()).with_all(layers)
}
