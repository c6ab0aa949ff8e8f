//! The effects of levels that a sample lacks, as a training fold may.
//!
//! The sample says nothing about them, and leaving their coefficients at zero would give them the
//! effect of the reference level. They get the effect nearest the mean instead: of the coefficients
//! that predict alike on the sample, those of least sum of squares over the other rows.

use super::basis::Basis;
use crate::kernels::{add_scaled, dot};
use crate::{Coefficients, Sample};

/// Below this mean square, a combination of columns of unit spread vanishes on the other rows too.
const VANISHING: f64 = 1e-8;

/// Directions in a term's columns that only the rows outside the sample tell apart.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Unseen {
    /// The basis's columns, then those that are constant in the sample.
    columns: Vec<usize>,
    /// Each direction in the design's units, and the products of its values with the columns.
    /// They are orthonormal over the design's rows.
    directions: Vec<(Vec<f64>, Vec<f64>)>,
    /// The columns' means and inverse scales in the sample.
    scaling: Vec<(f64, f64)>,
}

impl Unseen {
    pub fn new(sample: &Sample, basis: &Basis, constant: &[usize]) -> Self {
        let (design, centres) = (sample.design, &sample.centres);
        if basis.aliases.len() + constant.len() == 0 || sample.size() == design.rows() {
            return Self::default();
        }
        let columns = [&basis.columns, constant].concat();
        let scaling = |&j: &usize| (centres[j] + design.shift(j), sample.inverse_scales[j]);
        let scaling = Vec::from_iter(columns.iter().map(scaling));
        let aliased = basis.aliases.iter().map(|alias| {
            Vec::from_iter(alias.iter().zip(&scaling).map(|(value, (_, scale))| value * scale))
        });
        let lone = constant.iter().zip(basis.columns.len()..).filter_map(|(&column, place)| {
            let [low, high] = design.range(column);
            (high > low).then(|| [vec![0.0; place], vec![1.0 / (high - low)]].concat())
        });
        let mut directions = Vec::<(Vec<f64>, Vec<f64>)>::new();
        for mut direction in aliased.chain(lone) {
            direction.resize(columns.len(), 0.0);
            for (earlier, products) in &directions {
                let loading = dot(products, &direction);
                add_scaled(&mut direction, -loading, earlier);
            }
            let mut values = vec![0.0; design.rows()];
            let terms = columns.iter().copied().zip(direction.iter().copied());
            let level = design.combine(terms, centres, &mut values);
            values.iter_mut().for_each(|value| *value -= level);
            let square = dot(&values, &values);
            if square > VANISHING * values.len() as f64 {
                let (mut products, sum) = (vec![0.0; columns.len()], values.iter().sum::<f64>());
                design.correlate(&columns, &[&values], &mut products);
                for ((product, value), &j) in products.iter_mut().zip(&mut direction).zip(&columns)
                {
                    *product = (*product - centres[j] * sum) / square.sqrt();
                    *value /= square.sqrt();
                }
                directions.push((direction, products));
            }
        }
        Self { columns, directions, scaling }
    }

    pub fn is_empty(&self) -> bool {
        self.directions.is_empty()
    }

    /// Appends to `out` what must be added to the term, given its standardised coefficients.
    pub fn complete(&self, beta: &[f64], out: &mut Coefficients) {
        let beta = Vec::from_iter(beta.iter().zip(&self.scaling).map(|(b, (_, scale))| b * scale));
        let mut change = vec![0.0; self.columns.len()];
        for (direction, products) in &self.directions {
            add_scaled(&mut change, -dot(&products[..beta.len()], &beta), direction);
        }
        for ((&column, change), (mean, _)) in self.columns.iter().zip(change).zip(&self.scaling) {
            out.intercept -= change * mean;
            out.terms.push((column, change));
        }
    }
}
