//! The sums over one variable's distance matrix, found without forming it.

use super::DistanceCorrelation;
use crate::Sample;
use crate::column::{Classes, Values, dot, rescale};
use crate::order::Sorted;

/// A summary of the distances `aᵢⱼ` between the rows of one variable.
#[derive(Default)]
pub(super) struct Margin {
    /// The rescaled numbers whose distances these are. It means nothing for classes.
    pub(super) sorted: Sorted,
    /// `Σⱼ aᵢⱼ` for each row `i`.
    pub(super) row_sums: Vec<f64>,
    /// `Σ aᵢⱼ`.
    pub(super) total: f64,
    /// `Σ aᵢⱼ²`.
    pub(super) sum_of_squares: f64,
}

impl Margin {
    #[inline(always)]
    pub(super) fn measure(&mut self, sample: &Sample, kind: DistanceCorrelation) {
        self.row_sums.resize(sample.rows(), 0.0);
        match &sample.0 {
            Values::Numbers(values) => self.measure_numbers(values, kind),
            Values::Classes(classes) => self.measure_classes(classes),
        }
    }

    #[inline(always)]
    fn measure_numbers(&mut self, column: &[f64], kind: DistanceCorrelation) {
        self.sorted.sort(column);
        let Sorted { values, entries, .. } = &mut self.sorted;
        let last = values.len() - 1;
        if kind == DistanceCorrelation::BiasCorrected {
            // How far out the two extremes lie only adds a constant to a row and column of
            // distances, which U-centring removes. Removing it here avoids the cancellation.
            (values[0], values[last]) = (values[1], values[last - 1]);
        }
        let (median, bounds) = (values[last / 2], (values[0], values[last]));
        rescale(values, median, bounds);

        let (n, row_sums) = (values.len() as f64, self.row_sums.as_mut_slice());
        let sum: f64 = values.iter().sum();
        let (mut surplus_below, mut sum_below, mut total) = (-n, 0.0, 0.0);
        for (entry, &value) in entries.iter().zip(&*values) {
            // `surplus_below` is the count of smaller values less the count of the rest.
            let row_sum = surplus_below * value + (sum - 2.0 * sum_below);
            row_sums[entry.row()] = row_sum;
            total += row_sum;
            sum_below += value;
            surplus_below += 2.0;
        }
        self.total = total;
        self.sum_of_squares = 2.0 * (n * dot(values, values) - sum * sum);
    }

    fn measure_classes(&mut self, Classes { codes, sizes }: &Classes) {
        for (row_sum, &class) in self.row_sums.iter_mut().zip(codes) {
            *row_sum = (codes.len() - sizes[class]) as f64;
        }
        self.total = self.row_sums.iter().sum();
        self.sum_of_squares = self.total;
    }
}
