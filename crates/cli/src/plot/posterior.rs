//! The panels of a selection by posterior probability.

use std::collections::HashSet;

use undilute::{CredibleSet, Fit, Posterior};

use super::axis::extent;
use super::estimates::{MOST_ROWS, estimates, largest};
use super::{Axis, Ink, Layer, Panel};

/// A column that was not chosen is shown if it is at least this likely.
const NEAR_MISS: f64 = 0.1;
/// Less likely columns of a credible set are shown only up to this rank in it.
const MOST_OF_A_SET: usize = 5;

/// The inclusion probabilities and, unless the model is empty, its effects.
pub(super) fn panels(fit: &Fit, posterior: &Posterior) -> Vec<Panel> {
    let chosen = largest(fit, usize::MAX);
    let effects = (!chosen.is_empty()).then(|| estimates(fit));
    [probabilities(fit, posterior, &chosen)].into_iter().chain(effects).collect()
}

fn probability(posterior: &Posterior, column: usize) -> f64 {
    posterior.inclusion.iter().find(|entry| entry.0 == column).map_or(0.0, |entry| entry.1)
}

/// The sets that hold an effect which no one column can be said to have.
fn unplaced<'a>(fit: &Fit, posterior: &'a Posterior) -> impl Iterator<Item = &'a CredibleSet> {
    posterior.credible_sets.iter().filter(|set| fit.count_terms(&set.columns) > 1)
}

/// One column of each term that is worth a row, from the likeliest. Those of a set come together.
fn noteworthy(fit: &Fit, posterior: &Posterior, chosen: &[usize]) -> Vec<usize> {
    let near = posterior.inclusion.iter().filter(|it| it.1 >= NEAR_MISS).map(|it| it.0);
    let in_sets = unplaced(fit, posterior).flat_map(|set| set.columns.iter().take(MOST_OF_A_SET));
    let mut wanted = Vec::from_iter(chosen.iter().chain(in_sets).copied().chain(near));
    wanted.sort_by(|&a, &b| probability(posterior, b).total_cmp(&probability(posterior, a)));

    let (mut columns, mut terms) = (Vec::new(), HashSet::new());
    for column in &wanted {
        let set = unplaced(fit, posterior).find(|set| set.columns.contains(column));
        for member in set.map_or(std::slice::from_ref(column), |set| &set.columns) {
            if wanted.contains(member) && terms.insert(fit.term_of(*member)) {
                columns.push(*member);
            }
        }
    }
    columns
}

fn probabilities(fit: &Fit, posterior: &Posterior, chosen: &[usize]) -> Panel {
    let mut columns = noteworthy(fit, posterior, chosen);
    let remark = match columns.len() {
        0 => format!(": no column reaches {NEAR_MISS}"),
        _ if chosen.is_empty() => ": no column was selected".to_owned(),
        count if count > MOST_ROWS => format!(": {} more are not shown", count - MOST_ROWS),
        _ => String::new(),
    };
    columns.truncate(MOST_ROWS);
    let rows = Vec::from_iter((0..).map(f64::from).zip(columns.iter().copied()));

    let sets = unplaced(fit, posterior).filter_map(|set| shade(fit, set, &rows));
    let mut layers = Vec::from_iter(sets.flatten());
    layers.push(Layer::vertical(0.5).ink(Ink::Faint));
    let kinds = [("forced", Ink::Dark), ("chosen", Ink::Series(2)), ("not chosen", Ink::Faint)];
    let kind_of = |column| [&posterior.forced, chosen].iter().position(|it| it.contains(&column));
    for (kind, (name, ink)) in kinds.into_iter().enumerate() {
        let own = rows.iter().filter(|row| kind_of(row.1).unwrap_or(2) == kind);
        let tips = Vec::from_iter(own.map(|&(y, column)| (probability(posterior, column), y)));
        if !tips.is_empty() {
            layers.push(Layer::bars(tips.iter().map(|&tip| [(0.0, tip.1), tip])).ink(ink));
            layers.push(Layer::points(tips).ink(ink).legend(name));
        }
    }
    let axis = Axis::linear("probability of an effect").including([0.0, 1.0]);
    let names = Axis::categories("", columns.iter().map(|&column| fit.term_of(column)));
    Panel::new(&format!("Inclusion probabilities{remark}"), axis, names.reversed()).with_all(layers)
}

/// A band behind the rows of a set, as long as the set is likely, and its label.
fn shade(fit: &Fit, set: &CredibleSet, rows: &[(f64, usize)]) -> Option<[Layer; 2]> {
    let own = rows.iter().filter(|row| set.columns.contains(&row.1));
    let (first, last) = extent(own.map(|row| row.0))?;
    let (middle, reach) = (first.midpoint(last), 0.5 * (last - first) + 0.4);
    let band = Layer::band([0.0, set.probability].map(|x| (x, middle, reach)));
    let label = Layer::label(
        (set.probability, middle),
        &format!("set of {}", fit.count_terms(&set.columns)),
    );
    let layers = [band.legend("a set that holds an effect"), label];
    Some(layers.map(|layer| layer.ink(Ink::Series(4))))
}
