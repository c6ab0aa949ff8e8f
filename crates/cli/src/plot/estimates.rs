//! The panel of a model's coefficients, one to a row.

use undilute::{Coefficients, Fit};

use super::{Axis, Ink, Layer, Panel};

pub(super) const MOST_ROWS: usize = 40;

/// The model's columns, from the largest coefficient in size.
pub(super) fn largest(fit: &Fit, most: usize) -> Vec<usize> {
    let mut terms = fit.coefficients.terms.clone();
    terms.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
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

/// The coefficients, with their intervals and their uncorrected values where the fit has them.
pub(super) fn estimates(fit: &Fit) -> Panel {
    let columns = largest(fit, MOST_ROWS);
    let rows = || (0..).map(f64::from).zip(columns.iter().copied());
    let markers = |of: &Coefficients| Layer::points(rows().map(|(y, column)| (of.get(column), y)));
    let (mut layers, ink) = (vec![Layer::vertical(0.0).ink(Ink::Faint)], Ink::Series(0));

    if let Some(margins) = fit.margins() {
        let interval = |(y, column)| {
            let reach = margins.get(column);
            [-reach, reach].map(|side| (fit.coefficients.get(column) + side, y))
        };
        layers.push(Layer::bars(rows().map(interval)).ink(ink).legend("95% interval"));
    }
    let naive = fit.correction.as_ref().and_then(|correction| correction.naive.as_ref());
    let title = if let Some(naive) = naive.filter(|_| !columns.is_empty()) {
        layers.push(markers(naive).ink(Ink::Series(1)).legend("naive"));
        layers.push(markers(&fit.coefficients).ink(ink).legend("corrected"));
        "Naive and corrected"
    } else {
        layers.push(markers(&fit.coefficients).ink(ink));
        "Coefficients"
    };
    let names = Axis::categories("", columns.iter().map(|&column| fit.label(column)));
    let title = titled_with_share(title, fit, columns.len());
    Panel::new(&title, Axis::linear("coefficient"), names.reversed()).with_all(layers)
}
