//! Deming regression: a straight line with error on both axes.

mod scatter;
mod weighted;

use crate::error::{Error, Result, at_least, require};
use crate::frame::check_all_codes;
use crate::note::Note;
use crate::output::Estimate;
use crate::quantiles::interval_multiplier;
use crate::table::{Dropped, Lookup, Table, UsedRows};
use crate::terms::distinct;
use scatter::Scattered;
use weighted::Weighted;

/// What is known of the errors on the two axes.
#[derive(Debug, Clone, PartialEq)]
pub enum DemingErrors {
    /// The variance of y's error over that of x's. The default is 1.
    Ratio(f64),
    /// The columns that hold each point's standard deviations. The true points scatter about the
    /// line, by an amount that is estimated with it.
    Deviations {
        /// For x.
        x: String,
        /// For y.
        y: String,
    },
    /// The same columns, for true points that lie on the line. Any scatter makes it too steep.
    DeviationsWithoutScatter {
        /// For x.
        x: String,
        /// For y.
        y: String,
    },
}

impl Default for DemingErrors {
    fn default() -> Self {
        Self::Ratio(1.0)
    }
}

/// A fitted line, with jackknife standard errors.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Deming {
    /// The intercept.
    pub intercept: Estimate,
    /// The slope.
    pub slope: Estimate,
    /// The standard deviation of the true y about the line, if it was estimated.
    pub scatter: Option<f64>,
    /// A 95% interval reaches this many standard errors to either side.
    pub interval_multiplier: f64,
    /// The points that were fitted.
    pub points: Vec<(f64, f64)>,
    /// The rows left out for a missing value.
    pub dropped: Dropped,
    /// What a reader of the result should know.
    pub notes: Vec<Note>,
}

/// An intercept and a slope, on standardised axes.
type Line = [f64; 2];

/// Fits `y` on `x`, using the rows that have every value.
///
/// ```
/// use undilute::{DemingErrors, Table, deming};
///
/// let table = Table::from_column_major(&[1.0, 2.0, 3.0, 4.0, 1.0, 3.0, 2.0, 4.0], 4)?;
/// let line = deming(&table, "0", "1", &DemingErrors::Ratio(1.0))?;
/// assert!((line.slope.value - 1.0).abs() < 1e-12); // Least squares gives 0.8.
/// # Ok::<(), undilute::Error>(())
/// ```
pub fn deming(table: &Table, x: &str, y: &str, errors: &DemingErrors) -> Result<Deming> {
    let mut names = vec![y, x];
    match errors {
        &DemingErrors::Ratio(ratio) => require("ratio", "positive", ratio, ratio > 0.0)?,
        DemingErrors::Deviations { x, y } | DemingErrors::DeviationsWithoutScatter { x, y } => {
            names.extend([y.as_str(), x])
        }
    }
    at_least("Deming regression", 3, "rows", table.rows())?;
    let lookup = Lookup::new(table.names());
    let columns: Vec<usize> = names.iter().map(|name| lookup.find(name)).collect::<Result<_>>()?;
    let named =
        Vec::from_iter(names.iter().zip(&columns).map(|(&name, &j)| (name, &table.columns()[j])));
    let rows = UsedRows::all(table.rows()).complete(named[0], &named[1..], false)?;
    at_least("Deming regression", 3, "complete rows", rows.len())?;
    let mut notes = Vec::from_iter(rows.dropped.note());
    notes.extend(check_all_codes(table, columns.clone(), &rows)?);
    let read = |k: usize| {
        rows.numbers(table, columns[k], |value| {
            if k < 2 || value >= 0.0 { Ok(()) } else { Err("zero or more") }
        })
    };
    let (ys, xs) = (Axis::new(y, read(0)?)?, Axis::new(x, read(1)?)?);
    let points = Vec::from_iter((0..rows.len()).map(|i| (xs.standardised(i), ys.standardised(i))));

    let on_the_line = matches!(errors, DemingErrors::DeviationsWithoutScatter { .. });
    let mut scatter = None;
    let lines = match *errors {
        DemingErrors::Ratio(ratio) => with_ratio(&points, ratio * (xs.sd / ys.sd).powi(2)),
        DemingErrors::Deviations { .. } | DemingErrors::DeviationsWithoutScatter { .. } => {
            let sds = read(3)?.into_iter().zip(read(2)?);
            let variances =
                Vec::from_iter(sds.map(|(x, y)| ((x / xs.sd).powi(2), (y / ys.sd).powi(2))));
            if let Some(at) = variances.iter().position(|both| *both == (0.0, 0.0)) {
                return Err(Error::value(
                    names[2],
                    rows.indices[at],
                    0,
                    "positive where x has no error either",
                ));
            }
            if on_the_line {
                Weighted { points: &points, variances: &variances }.lines()
            } else {
                let problem = format!(
                    "varies too little beyond its errors in '{}' to determine a line",
                    names[3]
                );
                let (line, left_out, sd) = Scattered { points: &points, variances: &variances }
                    .lines()
                    .ok_or_else(|| Error::column(x, problem))?;
                scatter = Some(sd * ys.sd);
                Some((line, left_out))
            }
        }
    };
    let undetermined =
        || Error::column(y, format!("is too weakly related to '{x}' to determine a line"));
    let (line, left_out) = lines.ok_or_else(undetermined)?;
    let unscale = |[a, b]: Line| [ys.mean + ys.sd * (a - b * xs.mean / xs.sd), b * ys.sd / xs.sd];
    let (line, left_out) = (unscale(line), Vec::from_iter(left_out.into_iter().map(unscale)));

    // This is Linnet's jackknife with Student's t. Without scatter it follows R's deming instead:
    // the plain sum of squared changes, with the normal quantile.
    let (linnet, count) = (!on_the_line, rows.len() as f64);
    let [intercept, slope] = [0, 1].map(|k| {
        let centre =
            if linnet { left_out.iter().map(|line| line[k]).sum::<f64>() / count } else { line[k] };
        let squares: f64 = left_out.iter().map(|line| (line[k] - centre).powi(2)).sum();
        Estimate {
            value: line[k],
            standard_error: (squares * if linnet { 1.0 - 1.0 / count } else { 1.0 }).sqrt(),
        }
    });
    if ![intercept, slope]
        .iter()
        .all(|estimate| (estimate.value + estimate.standard_error).is_finite())
    {
        return Err(undetermined());
    }
    let interval_multiplier = interval_multiplier(linnet.then_some((rows.len() - 2) as f64));
    let points = xs.values.into_iter().zip(ys.values).collect();
    Ok(Deming {
        intercept,
        slope,
        scatter,
        interval_multiplier,
        points,
        dropped: rows.dropped,
        notes,
    })
}

struct Axis {
    values: Vec<f64>,
    mean: f64,
    sd: f64,
}

impl Axis {
    fn new(name: &str, values: Vec<f64>) -> Result<Self> {
        if distinct(values.iter().copied()) < 2 {
            return Err(Error::column(name, "is constant, so no line can be fitted"));
        }
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
            / values.len() as f64)
            .sqrt();
        Ok(Self { values, mean, sd })
    }

    fn standardised(&self, row: usize) -> f64 {
        (self.values[row] - self.mean) / self.sd
    }
}

fn add<const N: usize>(a: [f64; N], sign: f64, b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|k| a[k] + sign * b[k])
}

/// The line, and the line without each point, in closed form.
fn with_ratio(points: &[(f64, f64)], ratio: f64) -> Option<(Line, Vec<Line>)> {
    let sums = |&(x, y): &(f64, f64)| [1.0, x, y, x * x, y * y, x * y];
    let solve = |[n, x, y, xx, yy, xy]: [f64; 6]| {
        let (xx, yy, xy) = (xx - x * x / n, yy - y * y / n, xy - x * y / n);
        let (gap, root) = (yy - ratio * xx, (yy - ratio * xx).hypot(2.0 * ratio.sqrt() * xy));
        // Of the two equal forms, this takes the one that does not cancel.
        let slope =
            if gap > 0.0 { (gap + root) / (2.0 * xy) } else { 2.0 * ratio * xy / (root - gap) };
        (slope.abs() < 1e12).then_some([(y - slope * x) / n, slope])
    };
    let total = points.iter().map(sums).fold([0.0; 6], |total, one| add(total, 1.0, one));
    Some((
        solve(total)?,
        points.iter().map(|point| solve(add(total, -1.0, sums(point)))).collect::<Option<_>>()?,
    ))
}
