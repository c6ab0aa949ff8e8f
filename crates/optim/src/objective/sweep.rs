//! A loss and its gradient in one pass over a tall, dense design.
//!
//! Both wait on memory. A block of rows that has given its linear predictor is still in the cache
//! when its slopes are known.

use glm_loss::{Evaluation, Loss};
use rayon::prelude::*;

use crate::Sample;
use crate::kernels::{self, add_scaled, weigh};

/// The rows in a block: enough for the processor to read each column ahead.
const BLOCK: usize = 1024;

/// Sums over some rows.
pub(super) struct Sweep {
    pub value: f64,
    pub curvature: f64,
    pub gradient: Vec<f64>,
}

impl Sweep {
    /// Also sets the rows' weighted slopes and curvatures. `None` unless the columns are dense, and
    /// long enough to gain.
    pub fn new(
        sample: &Sample,
        loss: &dyn Loss,
        (columns, beta): (&[usize], &[f64]),
        out: &mut Evaluation,
    ) -> Option<Self> {
        let rows = sample.design.rows();
        if rows < 8 * BLOCK {
            return None;
        }
        let stored: Vec<&[f64]> = columns
            .iter()
            .map(|&column| sample.design.dense_column(column))
            .collect::<Option<_>>()?;
        let (mut terms, mut level) = (Vec::with_capacity(columns.len()), 0.0);
        for ((&column, beta), &values) in columns.iter().zip(beta).zip(&stored) {
            let scale = beta * sample.inverse_scales[column];
            level += scale * sample.centres[column];
            terms.extend((scale != 0.0).then_some((scale, values)));
        }
        [&mut out.slope, &mut out.curvature].into_iter().for_each(|all| all.resize(rows, 0.0));
        let sweep =
            |own: &mut Evaluation,
             (index, (slopes, curvatures)): (usize, (&mut [f64], &mut [f64]))| {
                let rows = index * BLOCK..index * BLOCK + slopes.len();
                let mut eta = vec![-level; slopes.len()];
                sample
                    .offset
                    .into_iter()
                    .for_each(|all| add_scaled(&mut eta, 1.0, &all[rows.clone()]));
                kernels::combine(&mut eta, rows.start, &terms);
                loss.evaluate(&sample.response[rows.clone()], &eta, None, own);
                let [value, _, curvature] = [&mut own.value, &mut own.slope, &mut own.curvature]
                    .map(|terms| weigh(terms, &sample.weights[rows.clone()]));
                slopes.copy_from_slice(&own.slope);
                curvatures.copy_from_slice(&own.curvature);
                let pieces = Vec::from_iter(stored.iter().map(|values| &values[rows.clone()]));
                let mut gradient = vec![0.0; pieces.len()];
                kernels::products(&pieces, &[slopes], &mut gradient);
                Self { value, curvature, gradient }
            };
        let blocks = out.slope.par_chunks_mut(BLOCK).zip(out.curvature.par_chunks_mut(BLOCK));
        let blocks: Vec<Self> = blocks.enumerate().map_init(Evaluation::default, sweep).collect();
        let mut total = blocks.into_iter().reduce(|mut total, block| {
            add_scaled(&mut total.gradient, 1.0, &block.gradient);
            Self {
                value: total.value + block.value,
                curvature: total.curvature + block.curvature,
                ..total
            }
        })?;
        let sum = kernels::sum(&out.slope);
        for (product, &j) in total.gradient.iter_mut().zip(columns) {
            *product = (*product - sample.centres[j] * sum) * sample.inverse_scales[j];
        }
        Some(total)
    }
}
