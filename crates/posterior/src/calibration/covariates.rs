//! The calibration as the sampler sees it, with the columns that are a noisy one times an exact
//! value. The noisy one is calibrated without them, since they would pass for replicates of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Calibration;
use crate::algebra::{add_scaled, combine, dot, product};
use crate::{Covariates, Error};

/// Some columns, as multiples of the distinct ones that are no products.
struct Multiples<'a> {
    plain: Vec<usize>,
    /// Each column's place among those, and its multipliers if it has any.
    of: Vec<(usize, Option<&'a [f64]>)>,
}

impl Calibration<'_> {
    fn multiples(&self, columns: &[usize]) -> Multiples<'_> {
        let split = |&column: &usize| match self.readings.product(column) {
            Some(product) => (product.of, Some(&product.times[..])),
            None => (column, None),
        };
        let plain = Vec::from_iter(BTreeSet::from_iter(columns.iter().map(|j| split(j).0)));
        let place = |(of, times)| (plain.partition_point(|&j| j < of), times);
        Multiples { of: columns.iter().map(split).map(place).collect(), plain }
    }

    /// The columns that are no products, and each one's slope in every row.
    fn slopes(&self, terms: &[(usize, f64)]) -> (Vec<usize>, Vec<Vec<f64>>) {
        let Multiples { plain, of } = self.multiples(&Vec::from_iter(terms.iter().map(|t| t.0)));
        let ones = vec![1.0; self.readings.sample.weights().len()];
        let mut slopes = vec![vec![0.0; ones.len()]; plain.len()];
        for ((at, times), term) in of.into_iter().zip(terms) {
            add_scaled(&mut slopes[at], term.1, times.unwrap_or(&ones));
        }
        (plain, slopes)
    }
}

impl Covariates for Calibration<'_> {
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        self.prepare(&self.multiples(columns).plain)?;
        let expected = |&column: &usize| match self.readings.product(column) {
            Some(own) => product(&self.expected_values(own.of), &own.times),
            None => self.expected_values(column),
        };
        Ok(columns.iter().map(expected).collect())
    }

    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        let Multiples { plain, of } = self.multiples(columns);
        let (residual, weights) = (self.residual_among(&plain)?, self.readings.sample.weights());
        let mean = |times: &[f64]| dot(times, weights);
        let means = Vec::from_iter(of.iter().map(|own| own.1.map_or(1.0, mean)));
        let entry = |i: usize, k: usize| match (of[i], of[k]) {
            ((a, Some(first)), (b, Some(second))) => {
                residual[(b, a)] * mean(&product(first, second))
            }
            ((a, _), (b, _)) => residual[(b, a)] * means[i] * means[k],
        };
        Ok((0..of.len()).map(|i| (0..of.len()).map(|k| entry(i, k)).collect()).collect())
    }

    /// A product gives each row a slope of its own, and so noise of its own.
    fn row_variances(&self, terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        terms.iter().find_map(|term| self.readings.product(term.0))?;
        let (plain, slopes) = self.slopes(terms);
        let residual = self.residual_among(&plain).ok()?;
        let mut variances = vec![0.0; slopes[0].len()];
        for (own, column) in slopes.iter().zip(residual.col_iter()) {
            let pull = combine(&slopes, column.iter().copied());
            add_scaled(&mut variances, 1.0, &product(own, &pull));
        }
        Some(variances.into_iter().map(|variance| variance.max(0.0)).collect())
    }

    /// With Σw estimated, the scores of a block's columns vary as if the errors that calibration
    /// took out of it were still in η. The block that this harms most stands for all.
    fn estimation_variance(&self, terms: &[(usize, f64)]) -> f64 {
        let ((plain, slopes), readings) = (self.slopes(terms), &self.readings);
        let noisy = plain.iter().zip(&slopes);
        let noisy =
            Vec::from_iter(noisy.filter_map(|(j, own)| Some((j, own, self.fits[*j].get()?))));
        let blocks = BTreeSet::from_iter(noisy.iter().map(|own| &own.2.block));
        let variance = |block: &Arc<[usize]>| {
            let mut errors = vec![0.0; readings.sample.weights().len()];
            for (column, slopes, fit) in noisy.iter().filter(|own| block.contains(own.0)) {
                add_scaled(&mut errors, readings.sd(**column), &product(slopes, &fit.errors));
            }
            dot(&product(&errors, readings.sample.weights()), &errors)
        };
        blocks.into_iter().filter(|block| block.len() > 1).map(variance).fold(0.0, f64::max)
    }

    fn multiplied(&self, column: usize) -> Option<usize> {
        self.readings.product(column).map(|product| product.of)
    }
}
