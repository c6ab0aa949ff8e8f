//! What every test file needs.

use screening::{Column, DistanceCorrelation, Pearson, Screen, Spearman, Statistic};

pub const STATISTICS: [&dyn Statistic; 4] =
    [&DistanceCorrelation::Plain, &DistanceCorrelation::BiasCorrected, &Pearson, &Spearman];

/// The score of one column, with the default options.
pub fn score(statistic: &dyn Statistic, column: Column<'_>, response: Column<'_>) -> f64 {
    let found = Screen { statistic, ..Screen::default() }.run(&[column], response).unwrap();
    found.ranking.scores()[0]
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-10, "found {found}, expected {expected}");
}
