//! Whether the partial likelihood rises for ever along some direction.
//!
//! It does if each event's row is at the top of its risk set along that direction, and some row at
//! risk is below. The directions that put no event below the top form a cone. One of them raises
//! the likelihood exactly if the score at zero has a non-zero projection on that cone. There is a
//! constraint for every pair of rows, so only the violated ones are ever made.

use glm_loss::JointLoss;
use optim::ConeProjection;

use super::PartialLikelihood;
use crate::kernels::{combine, weighted_sum};

/// Two rows are level if they differ by less than this share of their lengths.
const TIE: f64 = 1e-11;
/// A row is below another beyond this. It leaves room for ties to add up.
const MARGIN: f64 = 100.0 * TIE;
/// A shorter projection is the rounding of the score.
const VANISHED: f64 = 1e-15;

/// The check, for any subset of some columns.
pub(crate) struct Monotone<'a> {
    likelihood: &'a PartialLikelihood<'a>,
    columns: &'a [Vec<f64>],
    scores: Vec<f64>,
}

impl<'a> Monotone<'a> {
    pub fn new(likelihood: &'a PartialLikelihood, columns: &'a [Vec<f64>]) -> Self {
        let mut null = likelihood.clone();
        null.move_to(&vec![0.0; likelihood.eta.len()]);
        let scores = columns.iter().map(|column| -weighted_sum(&null.slopes, column)).collect();
        Self { likelihood, columns, scores }
    }

    pub fn exists(&self) -> bool {
        self.direction(&Vec::from_iter(0..self.columns.len())).is_some()
    }

    /// The positions of columns that carry such a direction, none of which can be spared.
    pub fn few_columns(&self) -> Option<Vec<usize>> {
        let mut chosen = Vec::from_iter(0..self.columns.len());
        let beta = self.direction(&chosen)?;
        if let Some(&single) = chosen.iter().find(|&&k| self.direction(&[k]).is_some()) {
            return Some(vec![single]);
        }
        chosen.sort_by(|&a, &b| beta[b].abs().total_cmp(&beta[a].abs()));
        // Bisection finds the last column that is needed. It moves to the front, to stay.
        let mut needed = 0;
        while needed < chosen.len() {
            let lengths = Vec::from_iter(needed..chosen.len());
            let further =
                lengths.partition_point(|&length| self.direction(&chosen[..length]).is_none());
            chosen.truncate(needed + further);
            chosen[needed..].rotate_right(further.min(1));
            needed += 1;
        }
        chosen.sort_unstable();
        Some(chosen)
    }

    /// Each event's row, with the row of its risk set in which `values` is greatest.
    fn tops(&self, values: &[f64]) -> Vec<(usize, usize)> {
        let PartialLikelihood { sets, events, .. } = self.likelihood;
        let nobody = (f64::NEG_INFINITY, 0);
        let counted = |(row, &value): (usize, &f64)| {
            if events.row_weights[row] > 0.0 { (value, row) } else { nobody }
        };
        let mut tops = vec![nobody; sets.times().len()];
        let higher = |a: (f64, usize), b: (f64, usize)| if b.0 > a.0 { b } else { a };
        sets.spans.fold_rows(values.iter().enumerate().map(counted), nobody, higher, &mut tops);
        let pairs =
            |(time, top): (usize, (f64, usize))| sets.events_at(time).map(move |row| (row, top.1));
        let all = tops.into_iter().enumerate().flat_map(pairs);
        all.filter(|&(row, _)| events.event_weights[row] > 0.0).collect()
    }

    fn direction(&self, positions: &[usize]) -> Option<Vec<f64>> {
        let columns = Vec::from_iter(positions.iter().map(|&k| &self.columns[k][..]));
        let mut squares = vec![f64::MIN_POSITIVE; self.likelihood.eta.len()];
        for column in &columns {
            squares.iter_mut().zip(*column).for_each(|(square, x)| *square += x * x);
        }
        let scale = |(a, b): (usize, usize)| (squares[a] + squares[b]).sqrt().recip();
        let mut projection =
            ConeProjection::new(positions.iter().map(|&k| self.scores[k]).collect());
        let batch = 2 * columns.len() + 8;
        // The method is finite. This only bounds a cycle that rounding might cause.
        let mut steps = 0..200 * batch;
        let mut normals: Vec<Vec<f64>> = Vec::new();
        while projection.norm() > VANISHED {
            steps.next()?;
            let beta = Vec::from_iter(projection.point.iter().map(|x| x / projection.norm()));
            let mut heights = combine(&columns, &beta, squares.len());
            let gaps = |heights: &[f64], least: f64| {
                let gap = |pair: (usize, usize)| {
                    ((heights[pair.1] - heights[pair.0]) * scale(pair), pair)
                };
                Vec::from_iter(self.tops(heights).into_iter().map(gap).filter(|gap| gap.0 > least))
            };
            let mut violated = gaps(&heights, TIE);
            if violated.is_empty() {
                heights.iter_mut().for_each(|height| *height = -*height);
                return (!gaps(&heights, MARGIN).is_empty()).then_some(beta);
            }
            if violated.len() > batch {
                violated.select_nth_unstable_by(batch, |a, b| b.0.total_cmp(&a.0));
                violated.truncate(batch);
            }
            for (_, (event, top)) in violated {
                let scale = scale((event, top));
                normals.push(columns.iter().map(|x| scale * (x[event] - x[top])).collect());
            }
            while projection.norm() > VANISHED
                && let Some((product, normal)) = (normals.iter())
                    .map(|normal| (weighted_sum(normal, &projection.point), normal))
                    .min_by(|a, b| a.0.total_cmp(&b.0))
                && product < -0.5 * TIE * projection.norm()
            {
                steps.next()?;
                projection.impose(normal);
            }
        }
        None
    }
}
