//! What each row does to a corrected fit by way of the error covariance that it helps to estimate.

use std::collections::BTreeMap;

use faer::Mat;
use optim::{ErrorCovariance, Root};

use super::Noise;
use super::replicates::{Block, Member, freedom};

/// A fitted column whose error comes from a block.
struct Fitted<'a> {
    position: usize,
    beta: f64,
    /// The replicated column that it is or multiplies, with any multipliers.
    member: &'a Member,
    source: usize,
    times: Option<&'a [f64]>,
}

impl Noise {
    /// Each row's term in each of the equations of `root`, which are those of `columns`.
    pub fn influence(&self, root: &Root, columns: &[usize]) -> Vec<Vec<f64>> {
        let mut influence = Mat::zeros(root.eta().len(), columns.len());
        for block in &self.blocks {
            let fitted = block.fitted(&self.whole, root, columns);
            // Columns with one multiplier act on each element of Σᵢβ through one row scale.
            let (products, plain): (Vec<_>, Vec<_>) =
                fitted.iter().partition(|own| own.times.is_some());
            for alike in products.chunks(1).chain([&plain[..]]).filter(|alike| !alike.is_empty()) {
                let (changes, slopes) = block.effects(root, &fitted, alike);
                let changes =
                    Mat::from_fn(influence.nrows(), changes.len(), |row, k| changes[k][row]);
                influence += changes * slopes.transpose();
            }
        }
        (0..columns.len()).map(|j| influence.col_as_slice(j).to_vec()).collect()
    }
}

impl Block {
    fn fitted<'a>(
        &'a self,
        error: &'a ErrorCovariance,
        root: &Root,
        columns: &[usize],
    ) -> Vec<Fitted<'a>> {
        let coefficients = root.coefficients();
        let fitted = |(position, &column): (usize, &usize)| {
            let product = error.product(column);
            let (source, times) =
                (product.map_or(column, |own| own.of), product.map(|own| &own.times[..]));
            Some(Fitted {
                position,
                beta: coefficients.get(column),
                member: self.member(source)?,
                source,
                times,
            })
        };
        columns.iter().enumerate().filter_map(fitted).collect()
    }

    /// The parts of Σᵢβ that are due to the coefficients of `alike`: how each row moves each part,
    /// and how each part moves the equations.
    fn effects(
        &self,
        root: &Root,
        fitted: &[Fitted],
        alike: &[&Fitted],
    ) -> (Vec<Vec<f64>>, Mat<f64>) {
        // A covariance is linear in either column's deviations, so those of one pattern are summed first.
        let mut sums: BTreeMap<usize, Vec<Vec<f64>>> = BTreeMap::new();
        for Fitted { member, beta, .. } in alike.iter().filter(|_| !self.cross_scale.is_empty()) {
            let zeros = || vec![vec![0.0; self.counts.len()]; member.deviations.len()];
            for (sum, own) in
                sums.entry(member.pattern).or_insert_with(zeros).iter_mut().zip(&member.deviations)
            {
                add_scaled(sum, *beta, own);
            }
        }
        let (mut changes, mut row_scales) = (Vec::new(), Vec::new());
        for this in fitted {
            let mut add = |change: Vec<f64>, mut row_scale: Vec<f64>| {
                for times in this.times.into_iter().chain(alike[0].times) {
                    row_scale.iter_mut().zip(times).for_each(|(scale, times)| *scale *= times);
                }
                changes.push(change);
                row_scales.push((this.position, row_scale));
            };
            let (member, mut of_variance) = (this.member, vec![0.0; self.counts.len()]);
            if let Some(same) = alike.iter().find(|other| other.source == this.source) {
                add_scaled(
                    &mut of_variance,
                    same.beta,
                    &self.influence(member, member.pattern, &member.deviations),
                );
                add(of_variance.clone(), self.reading_shares(member.pattern));
            }
            if !sums.is_empty() {
                let mut of_covariances = Vec::from_iter(of_variance.iter().map(|own| -own));
                for (&pattern, deviations) in &sums {
                    add_scaled(
                        &mut of_covariances,
                        1.0,
                        &self.influence(member, pattern, deviations),
                    );
                }
                add(of_covariances, self.cross_scale.clone());
            }
        }
        (changes, root.sensitivities(&row_scales))
    }

    /// How each row moves the estimated covariance of a member with a column of these deviations.
    fn influence(&self, member: &Member, pattern: usize, deviations: &[Vec<f64>]) -> Vec<f64> {
        let rows =
            self.patterns[member.pattern].iter().zip(&self.patterns[pattern]).zip(&self.counts);
        let freedoms = Vec::from_iter(rows.map(|((&a, &b), count)| count * freedom(a, b)));
        let mut products = vec![0.0; freedoms.len()];
        for (first, second) in member.deviations.iter().zip(deviations) {
            let rows = first.iter().zip(second).zip(&self.counts);
            products.iter_mut().zip(rows).for_each(|(sum, ((a, b), count))| *sum += count * a * b);
        }
        let total = freedoms.iter().sum::<f64>().max(1.0);
        let covariance = products.iter().sum::<f64>() / total;
        products
            .iter()
            .zip(freedoms)
            .map(|(product, freedom)| (product - freedom * covariance) / total)
            .collect()
    }
}

fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
