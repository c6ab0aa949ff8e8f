//! The figure of each kind of result.

use anyhow::Result;
use undilute::{Deming, Fit, Screened};

use super::axis::extent;
use super::canvas::shorten;
use super::estimates::estimates;
use super::{Axis, Figure, Ink, Layer, Panel, coefficient_paths, posterior, tuning_curve};

const MOST_NAMED: usize = 20;

/// The coefficient paths and the tuning curve, if there is a path; and the coefficients
/// themselves, if they are corrected, refitted or on no path. A selection by posterior
/// probability has its inclusion probabilities instead, beside its effects and their intervals.
///
/// ```
/// use undilute::{Options, Table};
///
/// let x = Vec::from_iter((0..30).map(f64::from));
/// let y = Vec::from_iter(x.iter().map(|x| x + x.sin()));
/// let table = Table::new([("dose", x.into()), ("y", y.into())])?;
/// let svg = undilute_cli::plot::fit(&undilute::fit(&table, "y", &Options::default())?)?;
/// assert!(svg.contains("dose") && svg.contains("Cross-validation"));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn fit(fit: &Fit) -> Result<String> {
    if let Some(selection) = &fit.posterior {
        return Figure::new(posterior::panels(fit, selection)).svg();
    }
    let mut panels = Vec::new();
    if fit.path.len() > 1 {
        panels.extend([coefficient_paths(fit), tuning_curve(fit)]);
    }
    let is_off_path = fit.correction.is_some() || fit.refitted;
    if panels.is_empty() || is_off_path && !fit.coefficients.terms.is_empty() {
        panels.push(estimates(fit));
    }
    Figure::new(panels).svg()
}

/// Every score against its rank, and the best columns by name.
///
/// ```
/// use undilute::{ScreenOptions, Table, screen};
///
/// let table = Table::from_column_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 2.0, 1.0, 4.0, 3.0, 6.0], 5)?;
/// let svg = undilute_cli::plot::screening(&screen(&table, "1", &ScreenOptions::default())?)?;
/// assert!(svg.contains("kept"));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn screening(screened: &Screened) -> Result<String> {
    let ranking = &screened.screening.ranking;
    let (order, kept) = (ranking.order(), ranking.kept().len());
    let best = &order[..order.len().min(MOST_NAMED)];
    let split = |mut points: Vec<_>| {
        let rest = points.split_off(kept.min(points.len()));
        let rest =
            (!rest.is_empty()).then(|| Layer::points(rest).ink(Ink::Faint).legend("not kept"));
        rest.into_iter().chain([Layer::points(points).ink(Ink::Series(0)).legend("kept")])
    };
    let score = |&column: &usize| ranking.scores()[column];
    let scores = Axis::linear("score").including([0.0]);

    let title = format!("{kept} of {} columns are kept", order.len());
    let rank = if order.len() > 100 { Axis::log("rank") } else { Axis::count("rank") };
    let all = Panel::new(&title, rank, scores.clone())
        .with_all(split((1..).map(f64::from).zip(order.iter().map(score)).collect()));
    let names = Axis::categories("", best.iter().map(|&column| &screened.names[column]));
    let named = Panel::new("The highest scores", scores, names.reversed())
        .with_all(split(best.iter().map(score).zip((0..).map(f64::from)).collect()));
    Figure::new([all, named]).svg()
}

/// The points and the line, on axes with these names.
///
/// ```
/// use undilute::{DemingErrors, Table, deming};
///
/// let table = Table::from_column_major(&[1.0, 2.0, 3.0, 4.0, 1.0, 3.0, 2.0, 4.0], 4)?;
/// let line = deming(&table, "0", "1", &DemingErrors::default())?;
/// assert!(undilute_cli::plot::deming(&line, "old assay", "new assay")?.contains("new assay"));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn deming(line: &Deming, x: &str, y: &str) -> Result<String> {
    let (left, right) = extent(line.points.iter().map(|point| point.0)).unwrap_or_default();
    let (bottom, top) = extent(line.points.iter().map(|point| point.1)).unwrap_or_default();
    let fitted = [left, right].map(|x| (x, line.intercept.value + line.slope.value * x));
    // Two methods that agree lie on y = x. Unrelated units put that line outside the data.
    let (from, to) = (left.max(bottom), right.min(top));
    let agreement = (from < to).then(|| Layer::dashes([(from, from), (to, to)]).legend("y = x"));
    let panel =
        Panel::new("Deming regression", Axis::linear(&shorten(x)), Axis::linear(&shorten(y)))
            .with(Layer::points(line.points.iter().copied()).ink(Ink::Series(0)))
            .with_all(agreement)
            .with(Layer::line(fitted).ink(Ink::Series(1)).legend("fitted line"));
    Figure::new([panel]).svg()
}
