//! Natural cubic splines, in the basis of R's `splines::ns`.

use serde::{Deserialize, Serialize};

/// The most columns of one spline. Regression splines seldom have more than ten.
pub const MAX_SPLINE_COLUMNS: usize = 100;

/// The number of cubic B-splines that are not zero at a point.
const ORDER: usize = 4;

/// Where a spline's knots go: the arguments of `ns`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplineOptions {
    interior: Interior,
    boundary: Option<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Interior {
    Df(usize),
    Knots(Vec<f64>),
}

impl SplineOptions {
    /// `df` columns, from `df - 1` interior knots at evenly spaced quantiles.
    pub fn with_df(df: usize) -> Self {
        Self { interior: Interior::Df(df), boundary: None }
    }

    /// These interior knots.
    pub fn with_knots(knots: Vec<f64>) -> Self {
        Self { interior: Interior::Knots(knots), boundary: None }
    }

    /// The knots beyond which the spline is linear, in place of the data's range.
    #[must_use]
    pub fn boundary(self, [a, b]: [f64; 2]) -> Self {
        Self { boundary: Some(if b < a { [b, a] } else { [a, b] }), ..self }
    }
}

/// Why there is no such spline.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SplineError {
    /// There would be no columns, or more than [`MAX_SPLINE_COLUMNS`].
    #[error("a spline has from 1 to {MAX_SPLINE_COLUMNS} columns, not {0}")]
    Columns(usize),
    /// The boundary knots are equal, or not finite.
    #[error("a spline needs finite values that vary, or two different boundary knots")]
    Range,
    /// No quantile lies strictly between the boundary knots.
    #[error("too few different values lie between the boundary knots for a spline with df = {0}")]
    TooFewValues(usize),
    /// An interior knot is not strictly between the boundary knots.
    #[error("the knot {knot} is not between the boundary knots, {} and {}", boundary[0], boundary[1])]
    KnotOutside {
        /// The interior knot.
        knot: f64,
        /// The boundary knots.
        boundary: [f64; 2],
    },
}

/// A cubic spline basis that is linear beyond its boundary knots, and zero at the lower one.
/// It is serialised as its knots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Knots", into = "Knots")]
pub struct NaturalSpline {
    knots: Knots,
    /// The B-splines' knots on a scale from 0 to 1, so that no unit makes a derivative overflow.
    sequence: Vec<f64>,
    /// Householder vectors that turn the two boundary curvatures into the first two coordinates.
    reflections: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Knots {
    interior: Vec<f64>,
    boundary: [f64; 2],
}

impl From<NaturalSpline> for Knots {
    fn from(spline: NaturalSpline) -> Self {
        spline.knots
    }
}

impl TryFrom<Knots> for NaturalSpline {
    type Error = SplineError;

    fn try_from(knots: Knots) -> Result<Self, SplineError> {
        Self::new(knots.interior, knots.boundary)
    }
}

impl NaturalSpline {
    /// The spline with these interior knots, and these lower and upper boundary knots.
    pub fn new(mut interior: Vec<f64>, boundary: [f64; 2]) -> Result<Self, SplineError> {
        check_columns(interior.len() + 1)?;
        check_range(boundary)?;
        interior.sort_by(f64::total_cmp);
        let mut sequence = vec![0.0; ORDER];
        for &knot in &interior {
            let scaled = on_unit_scale(knot, boundary);
            // Any closer to the boundary, and a knot is the boundary but for rounding.
            if !(f64::EPSILON..1.0 - f64::EPSILON).contains(&scaled) {
                return Err(SplineError::KnotOutside { knot, boundary });
            }
            sequence.push(scaled);
        }
        sequence.extend([1.0; ORDER]);

        let mut spline =
            Self { knots: Knots { interior, boundary }, sequence, reflections: Vec::new() };
        for (pivot, end) in [0.0, 1.0].into_iter().enumerate() {
            let mut curvature = spline.reflected(end, 2).split_off(pivot);
            // The sign is LINPACK's, since it decides which basis of the space R has.
            let norm = curvature.iter().map(|value| value * value).sum::<f64>().sqrt();
            let norm = if curvature[0] < 0.0 { -norm } else { norm };
            curvature.iter_mut().for_each(|value| *value /= norm);
            curvature[0] += 1.0;
            spline.reflections.push(curvature);
        }
        Ok(spline)
    }

    /// The spline whose knots `ns` would choose for these values. NaNs are ignored.
    pub fn from_data(values: &[f64], options: &SplineOptions) -> Result<Self, SplineError> {
        let widen = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        let boundary = options.boundary.unwrap_or_else(|| values.iter().fold([f64::NAN; 2], widen));
        let interior = match &options.interior {
            Interior::Knots(knots) => knots.clone(),
            Interior::Df(df) => quantile_knots(values, *df, boundary)?,
        };
        Self::new(interior, boundary)
    }

    /// The number of columns.
    pub fn df(&self) -> usize {
        self.knots.interior.len() + 1
    }

    /// The interior knots, ascending.
    pub fn knots(&self) -> &[f64] {
        &self.knots.interior
    }

    /// The lower and upper boundary knots.
    pub fn boundary(&self) -> [f64; 2] {
        self.knots.boundary
    }

    /// The value of each column at `x`. They are all NaN if `x` is.
    pub fn basis(&self, x: f64) -> Vec<f64> {
        if x.is_nan() {
            return vec![f64::NAN; self.df()];
        }
        let scaled = on_unit_scale(x, self.knots.boundary);
        let inside = scaled.clamp(0.0, 1.0);
        let mut values = self.reflected(inside, 0);
        if scaled != inside {
            let slopes = self.reflected(inside, 1);
            values
                .iter_mut()
                .zip(slopes)
                .for_each(|(value, slope)| *value += slope * (scaled - inside));
        }
        values.drain(..self.reflections.len());
        values
    }

    /// A derivative of each B-spline but the first, which the intercept replaces, after the reflections.
    fn reflected(&self, x: f64, derivative: usize) -> Vec<f64> {
        let mut values = b_splines(&self.sequence, x, derivative);
        values.remove(0);
        for (pivot, vector) in self.reflections.iter().enumerate() {
            let tail = &mut values[pivot..];
            let multiple = tail.iter().zip(vector).map(|(value, entry)| value * entry).sum::<f64>()
                / vector[0];
            tail.iter_mut().zip(vector).for_each(|(value, entry)| *value -= multiple * entry);
        }
        values
    }
}

fn on_unit_scale(x: f64, [low, high]: [f64; 2]) -> f64 {
    (x - low) / (high - low)
}

fn check_columns(columns: usize) -> Result<(), SplineError> {
    if (1..=MAX_SPLINE_COLUMNS).contains(&columns) {
        Ok(())
    } else {
        Err(SplineError::Columns(columns))
    }
}

fn check_range([low, high]: [f64; 2]) -> Result<(), SplineError> {
    if low < high && (high - low).is_finite() { Ok(()) } else { Err(SplineError::Range) }
}

/// A derivative of every cubic B-spline at a point between the ends, by the recursion of Cox and de Boor.
fn b_splines(knots: &[f64], x: f64, derivative: usize) -> Vec<f64> {
    let count = knots.len() - ORDER;
    // The upper end belongs to the last interval.
    let interval = knots[..count].partition_point(|&knot| knot <= x) - 1;
    let mut values = vec![0.0; count];
    values[interval] = 1.0;
    for degree in 1..ORDER {
        // Each B-spline of the degree below is shared between the two that it lies under.
        for j in interval + 1 - degree..=interval {
            let (start, end) = (knots[j], knots[j + degree]);
            let density = values[j] / (end - start);
            let (falling, rising) = if degree + derivative >= ORDER {
                (-(degree as f64), degree as f64)
            } else {
                (end - x, x - start)
            };
            values[j - 1] += falling * density;
            values[j] = rising * density;
        }
    }
    values
}

/// Evenly spaced quantiles (R's type 7) of the values within the boundary.
fn quantile_knots(values: &[f64], df: usize, boundary: [f64; 2]) -> Result<Vec<f64>, SplineError> {
    check_columns(df)?;
    check_range(boundary)?;
    if df == 1 {
        return Ok(Vec::new());
    }
    let [low, high] = boundary;
    let mut sorted: Vec<f64> =
        values.iter().copied().filter(|value| (low..=high).contains(value)).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1).ok_or(SplineError::TooFewValues(df))?;
    let quantile = |k: usize| {
        let (below, share) = (last * k / df, (last * k % df) as f64 / df as f64);
        sorted[below] + share * (sorted[last.min(below + 1)] - sorted[below])
    };
    let mut knots: Vec<f64> = (1..df).map(quantile).collect();
    // As in R, knots that ties put on a boundary move an eighth of the way to the next knot.
    for end in boundary {
        let others = knots.iter().copied().filter(|&knot| knot != end);
        let next = if end == low { others.reduce(f64::min) } else { others.reduce(f64::max) };
        let moved = end + (next.ok_or(SplineError::TooFewValues(df))? - end) / 8.0;
        knots.iter_mut().filter(|knot| **knot == end).for_each(|knot| *knot = moved);
    }
    Ok(knots)
}
