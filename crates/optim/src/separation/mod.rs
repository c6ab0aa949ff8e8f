//! Whether a direction exists along which no row's loss rises and some fall.
//!
//! The directions along which no loss rises form a cone. One of them lowers a loss exactly if the
//! sum of the rows, each signed by the side on which its loss falls, has a non-zero projection on
//! that cone. The answer depends on no fit, and on no threshold for the linear predictor.

mod cone;

use glm_loss::Loss;

use crate::basis::RobustBasis;
use crate::kernels::{self, dot};
use crate::{Column, Sample};
pub use cone::ConeProjection;

/// Where a loss's tails are looked at. The nearer ones serve a formula that overflows further out.
const PROBES: [f64; 4] = [8.0, 30.0, 700.0, 1e150];
/// A row whose cosine with a direction is within this of zero lies on the boundary.
const TIE: f64 = 1e-11;
/// A row whose cosine exceeds this is separated. It leaves room for ties to add up.
const MARGIN: f64 = 100.0 * TIE;

/// The side on which a row's linear predictor can go to infinity without its loss rising.
#[derive(Debug, Clone, Copy, PartialEq)]
enum OpenSide {
    Neither,
    Above,
    Below,
    /// The row constrains nothing.
    Both,
}

impl OpenSide {
    fn of(loss: &dyn Loss, y: f64) -> Self {
        let rises = |sign: f64| PROBES.iter().any(|eta| sign * loss.at(y, sign * eta).slope > 0.0);
        match (rises(-1.0), rises(1.0)) {
            (true, true) => Self::Neither,
            (true, false) => Self::Above,
            (false, true) => Self::Below,
            (false, false) => Self::Both,
        }
    }

    fn sign(self) -> f64 {
        f64::from(self == Self::Above) - f64::from(self == Self::Below)
    }

    /// How far a change in the linear predictor goes towards a closed side.
    fn violation(self, change: f64) -> f64 {
        if self == Self::Neither { change.abs() } else { -self.sign() * change }
    }
}

/// What the loss of a separated row tends to.
pub(crate) fn limiting_loss(loss: &dyn Loss, y: f64) -> f64 {
    let sign = OpenSide::of(loss, y).sign();
    let mut limit = f64::INFINITY;
    for eta in PROBES {
        let terms = loss.at(y, sign * eta);
        limit = limit.min(terms.value);
        // Further out a formula may only lose digits.
        if (terms.slope * eta).abs() < 1e-10 {
            break;
        }
    }
    limit
}

/// A separating direction, and each counted row's cosine with it, positive on its open side.
struct Direction {
    beta: Vec<f64>,
    margins: Vec<f64>,
}

/// The counted rows of some columns, as constraints on a direction.
pub(crate) struct Separation {
    rows: Vec<usize>,
    sides: Vec<OpenSide>,
    basis: RobustBasis,
}

impl Separation {
    /// `columns` must include the intercept if the sample has one.
    pub fn new(sample: &Sample, loss: &dyn Loss, columns: &[usize]) -> Self {
        let rows = sample.counted_rows();
        let sides = rows.iter().map(|&row| OpenSide::of(loss, sample.response[row])).collect();
        Self { basis: RobustBasis::new(sample, columns, &rows), rows, sides }
    }

    pub fn exists(&self) -> bool {
        self.direction(&self.covariates()).is_some()
    }

    /// The counted rows that no direction separates.
    pub fn overlapping_rows(mut self) -> Vec<usize> {
        // A later direction may ignore the rows of an earlier one, since enough of that one can be
        // added to it.
        let mut overlaps = vec![true; self.rows.len()];
        while let Some(direction) = self.direction(&self.covariates()) {
            for i in (0..overlaps.len()).filter(|&i| direction.margins[i] > MARGIN) {
                (overlaps[i], self.sides[i]) = (false, OpenSide::Both);
            }
        }
        self.rows.into_iter().zip(overlaps).filter(|row| row.1).map(|row| row.0).collect()
    }

    /// The positions of a few covariates that separate with the intercept, if all of them do.
    pub fn few_covariates(&self) -> Option<Vec<usize>> {
        /// Up to this many, it is affordable to try the set without each in turn.
        const MOST_TO_PRUNE: usize = 32;
        let separates = |covariates: &[usize]| self.direction(covariates).is_some();
        let mut chosen = self.covariates();
        let beta = self.direction(&chosen)?.beta;
        if separates(&[]) {
            return Some(Vec::new());
        }
        if let Some(&single) = chosen.iter().find(|&&k| separates(&[k])) {
            return Some(vec![single]);
        }
        let mut ranked = Vec::from_iter(chosen.into_iter().zip(beta));
        ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        chosen = ranked.into_iter().map(|term| term.0).collect();
        let lengths = Vec::from_iter(0..chosen.len());
        chosen.truncate(lengths.partition_point(|&length| !separates(&chosen[..length])));
        if chosen.len() <= MOST_TO_PRUNE {
            for place in (0..chosen.len()).rev() {
                let dropped = chosen.remove(place);
                if !separates(&chosen) {
                    chosen.insert(place, dropped);
                }
            }
        }
        Some(chosen)
    }

    fn covariates(&self) -> Vec<usize> {
        (0..self.basis.values.len()).filter(|&k| Some(k) != self.basis.intercept).collect()
    }

    /// The sign with which a sparse column raises no row's loss, or else zero.
    fn lone_side(&self, column: &Column) -> f64 {
        let suits = |&sign: &f64| {
            let mut suits = true;
            column.for_each(|i, value| suits &= self.sides[i].violation(sign * value) <= 0.0);
            suits
        };
        if column.is_dense() { 0.0 } else { [1.0, -1.0].into_iter().find(suits).unwrap_or(0.0) }
    }

    /// Imposes the most violated rows in batches, so that few passes over all rows are needed.
    fn direction(&self, covariates: &[usize]) -> Option<Direction> {
        let positions = Vec::from_iter(covariates.iter().copied().chain(self.basis.intercept));
        let (columns, sides) = (self.basis.values.select(&positions), &self.sides);
        let scales = columns.inverse_row_norms();
        let signed = Vec::from_iter(sides.iter().zip(&scales).map(|(side, s)| side.sign() * s));
        // Levels of a large factor that separate on their own spare the search.
        let lone = Vec::from_iter(columns.columns.iter().map(|column| self.lone_side(column)));
        if lone.iter().any(|&side| side != 0.0) {
            let margins =
                kernels::product(&columns.combine(&lone, vec![0.0; sides.len()]), &signed);
            if margins.iter().any(|&margin| margin > MARGIN) {
                return Some(Direction { beta: lone, margins });
            }
        }
        let mut projection = ConeProjection::new(columns.correlate(&signed));
        // The projection's length is the sum of the margins, so a shorter one separates no row.
        let vanished = |projection: &ConeProjection| !projection.norm().gt(&MARGIN);
        let batch = 2 * columns.len() + 8;
        // The method is finite, and takes a few steps for each column. This only bounds a cycle
        // that rounding might cause.
        let mut steps = 0..200 * batch;
        let mut normals: Vec<Vec<f64>> = Vec::new();
        while !vanished(&projection) {
            steps.next()?;
            let beta = Vec::from_iter(projection.point.iter().map(|x| x / projection.norm()));
            let changes = columns.combine(&beta, vec![0.0; sides.len()]);
            let violation = |i: usize| sides[i].violation(changes[i] * scales[i]);
            let mut violated = Vec::from_iter((0..sides.len()).filter(|&i| violation(i) > TIE));
            if violated.is_empty() {
                let margins = kernels::product(&changes, &signed);
                return margins.iter().any(|&m| m > MARGIN).then_some(Direction { beta, margins });
            }
            if violated.len() > batch {
                violated
                    .select_nth_unstable_by(batch, |&a, &b| violation(b).total_cmp(&violation(a)));
                violated.truncate(batch);
            }
            let normal = |i: usize| {
                let scale = -changes[i].signum() * scales[i];
                Vec::from_iter(columns.columns.iter().map(|z| scale * z.get(i)))
            };
            normals.extend(violated.into_iter().map(normal));
            while !vanished(&projection)
                && let Some(normal) = most_violated(&normals, &projection)
            {
                steps.next()?;
                projection.impose(normal);
            }
        }
        None
    }
}

fn most_violated<'a>(normals: &'a [Vec<f64>], projection: &ConeProjection) -> Option<&'a [f64]> {
    let products = normals.iter().map(|normal| (normal, dot(normal, &projection.point)));
    let (normal, product) = products.min_by(|a, b| a.1.total_cmp(&b.1))?;
    (product < -0.5 * TIE * projection.norm()).then_some(normal)
}
