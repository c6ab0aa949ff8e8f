//! An orthonormal basis for a term, by Gram–Schmidt on the products of its columns.

use crate::Sample;
use crate::kernels::{add_scaled, dot};

/// A column is aliased if the earlier ones leave less than this share of its mean square. The
/// rounding in a product is some five digits smaller.
const ALIASED: f64 = 1e-9;

/// What a term's own columns add to those that it brings.
///
/// A vector here holds standardised coefficients of `columns`, up to the last that is not zero.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Basis {
    /// The brought columns, then the term's own.
    pub columns: Vec<usize>,
    /// Combinations of mean square one, orthogonal to each other and to the brought columns.
    pub axes: Vec<Vec<f64>>,
    /// Combinations that vanish on the sample's rows. Each ends in a one.
    pub aliases: Vec<Vec<f64>>,
    brought: usize,
}

impl Basis {
    pub fn new(sample: &Sample, brought: &[usize], own: &[usize]) -> Self {
        let columns = [brought, own].concat();
        let mut products = vec![0.0; columns.len() * columns.len()];
        sample.weighted_products(&columns, &columns, &sample.weights, &mut products);
        let (mut axes, mut aliases) = (Vec::<Vec<f64>>::new(), Vec::new());
        for (j, products) in products.chunks(columns.len().max(1)).enumerate() {
            let (mut rest, mut left) = (vec![0.0; j + 1], products[j]);
            rest[j] = 1.0;
            for axis in &axes {
                let loading = dot(axis, &products[..axis.len()]);
                add_scaled(&mut rest[..axis.len()], -loading, axis);
                left -= loading * loading;
            }
            if left > ALIASED {
                let scale = left.sqrt().recip();
                rest.iter_mut().for_each(|value| *value *= scale);
                axes.push(rest);
            } else {
                aliases.push(rest);
            }
        }
        axes.retain(|axis| axis.len() > brought.len());
        Self { columns, axes, aliases, brought: brought.len() }
    }

    pub fn own_columns(&self) -> &[usize] {
        &self.columns[self.brought..]
    }

    /// Takes the term's part out of `beta`, which has a coefficient for every column of the
    /// design, and returns its coordinates. What is left belongs to the brought columns.
    pub fn extract(&self, beta: &mut [f64]) -> Vec<f64> {
        let mut take = |vector: &Vec<f64>| {
            let last = vector.len() - 1;
            let amount = beta[self.columns[last]] / vector[last];
            self.columns.iter().zip(vector).for_each(|(&j, value)| beta[j] -= amount * value);
            beta[self.columns[last]] = 0.0;
            amount
        };
        for alias in self.aliases.iter().filter(|alias| alias.len() > self.brought) {
            take(alias);
        }
        let mut coordinates = Vec::from_iter(self.axes.iter().rev().map(take));
        coordinates.reverse();
        coordinates
    }
}
