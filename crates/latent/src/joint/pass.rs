//! One batch's contribution to the joint likelihood and its gradient.

use faer::Mat;

use super::batch::Batch;
use super::conditional::{Conditional, Distribution, normalise};
use super::layout::Layout;
use super::likelihood::{Counted, Sums};
use crate::algebra::{
    add_matrix, add_scaled, as_columns, dot, product, push_product, weighted_gram,
};
use crate::dispersion::Normaliser;
use crate::hazard::Baseline;
use crate::quadrature::{Integrals, Quadrature};

/// What a pass holds fixed.
pub(super) struct Pass<'a> {
    pub layout: &'a Layout,
    /// One for each component of the mixture, or else just one.
    pub distributions: Vec<Distribution<'a>>,
    /// The coefficients of the log-odds of each component but the first.
    pub gates: Vec<&'a [f64]>,
    pub beta: Vec<f64>,
    pub baseline: Option<&'a Baseline>,
    pub quadrature: Quadrature<'a>,
    pub normaliser: Normaliser,
    pub with_curvature: bool,
    pub counted: Counted,
}

/// A batch under one component.
struct Part {
    given: Conditional,
    /// Each pattern's Vβ, one after another.
    shifts: Vec<f64>,
    integrals: Integrals,
    /// Each case's log-density, and later its posterior share of the row's weight.
    weights: Vec<f64>,
}

impl Pass<'_> {
    pub fn over(&self, batch: &Batch) -> Option<Sums> {
        let parts =
            self.distributions.iter().map(|distribution| self.integrate(batch, distribution));
        let mut parts = parts.collect::<Option<Vec<_>>>()?;
        let chances = self.add_gates(batch, &mut parts);
        let mut sums = self.weigh_cases(batch, &mut parts);
        if self.baseline.is_some() {
            self.add_risks(batch, &parts, &mut sums);
        }
        for part in &mut parts {
            self.add_scores(batch, part, &mut sums);
            let products = self.posterior_products(batch, part, &mut sums);
            add_matrix(&mut sums.products, &products);
            sums.components.extend((!self.gates.is_empty()).then_some(products));
        }
        self.add_gate_scores(batch, &parts, &chances, &mut sums);
        Some(sums)
    }

    fn integrate(&self, batch: &Batch, distribution: &Distribution) -> Option<Part> {
        let (width, mut given) = (self.layout.width(), distribution.given(batch)?);
        let (mut shifts, mut own, mut variances) =
            (Vec::new(), Vec::new(), Vec::with_capacity(batch.response.len()));
        for (pattern, covariance) in batch.patterns.iter().zip(&given.covariances) {
            own.clear();
            own.extend(pattern.latent.iter().map(|&slot| self.beta[slot]));
            push_product(&mut shifts, covariance, &own);
            variances.resize(pattern.cases.end, dot(&own, &shifts[shifts.len() - own.len()..]));
        }
        let mut eta =
            product(as_columns(&given.means, width).transpose(), as_columns(&self.beta, width));
        add_scaled(&mut eta, 1.0, &batch.offset);
        if let Some(baseline) = self.baseline {
            for row in batch.rows.iter().filter(|row| row.answered) {
                eta[row.cases.clone()]
                    .iter_mut()
                    .for_each(|eta| *eta += baseline.offsets[row.index]);
            }
        }
        let integrals = self.quadrature.integrate(&batch.response, &eta, &variances);
        Some(Part { weights: std::mem::take(&mut given.ln_density), given, shifts, integrals })
    }

    /// What each row brings to the risk sets.
    fn add_risks(&self, batch: &Batch, parts: &[Part], sums: &mut Sums) {
        let (terms, width) = (&self.layout.terms, self.layout.width());
        let stride = if self.with_curvature { terms.len() + 1 } else { 0 };
        sums.expected.resize(batch.rows.len(), 0.0);
        sums.curved.resize(batch.rows.len() * stride, 0.0);
        for Part { given, integrals, weights, .. } in parts {
            for (position, row) in batch.rows.iter().enumerate().filter(|row| row.1.answered) {
                for case in row.cases.clone() {
                    let share = weights[case] / row.weight;
                    sums.expected[position] +=
                        share * (batch.response[case] - integrals.first[case]);
                    let (weight, means) =
                        (share * integrals.curvature(case), &given.means[case * width..]);
                    let curved = &mut sums.curved[position * stride..][..stride];
                    for (sum, &slot) in curved.iter_mut().zip([&0].into_iter().chain(terms)) {
                        *sum += weight * means[slot];
                    }
                }
            }
        }
    }

    /// Adds each component's log-probability to its densities. Returns the probabilities, by case.
    fn add_gates(&self, batch: &Batch, parts: &mut [Part]) -> Vec<f64> {
        let mut chances = Vec::new();
        for (case, values) in
            batch.values.chunks(self.layout.width()).enumerate().filter(|_| !self.gates.is_empty())
        {
            let start = chances.len();
            chances.push(0.0);
            chances.extend(self.gates.iter().map(|gate| dot(gate, values)));
            parts
                .iter_mut()
                .zip(&chances[start..])
                .for_each(|(part, odds)| part.weights[case] += odds);
            let total = normalise(&mut chances[start..]);
            parts.iter_mut().for_each(|part| part.weights[case] -= total);
        }
        chances
    }

    fn add_gate_scores(&self, batch: &Batch, parts: &[Part], chances: &[f64], sums: &mut Sums) {
        let (width, cases) = (self.layout.width(), 0..batch.response.len());
        for (k, own) in parts.iter().enumerate().skip(1) {
            let chance = |case: usize| chances[case * parts.len() + k];
            let expected = |case: usize| {
                chance(case) * parts.iter().map(|part| part.weights[case]).sum::<f64>()
            };
            let residuals = Vec::from_iter(cases.clone().map(|c| own.weights[c] - expected(c)));
            sums.scores.extend(product(
                as_columns(&batch.values, width),
                as_columns(&residuals, cases.end),
            ));
            if self.with_curvature {
                let weights =
                    Vec::from_iter(cases.clone().map(|c| expected(c) * (1.0 - chance(c))));
                sums.curvatures.push(weighted_gram(
                    &batch.values,
                    self.layout.first_normal,
                    &weights,
                ));
            }
        }
    }

    /// The response moves each mean along Vβ, and narrows the covariance in that direction. Also
    /// adds the scores that depend on this.
    fn posterior_products(&self, batch: &Batch, part: &mut Part, sums: &mut Sums) -> Mat<f64> {
        let Part { given: Conditional { means, covariances, .. }, shifts, integrals, weights } =
            part;
        let width = self.layout.width();
        let (mut spread, mut shifts) = (vec![0.0; width * width], &shifts[..]);
        for (pattern, covariance) in batch.patterns.iter().zip(covariances) {
            let (latent, shift);
            (latent, (shift, shifts)) = (&pattern.latent, shifts.split_at(pattern.latent.len()));
            let (mut total, mut second, mut narrowing) = (0.0, 0.0, 0.0);
            for case in pattern.cases.clone() {
                let (weight, first) = (weights[case], integrals.first[case]);
                total += weight;
                second += weight * integrals.second[case];
                narrowing += weight * (first * first - integrals.second[case]);
                let means = &mut means[case * width..][..width];
                latent.iter().zip(shift).for_each(|(&slot, shift)| means[slot] += first * shift);
            }
            let size = latent.len();
            let posterior = |i: usize, k: usize| {
                total * covariance[i * size + k] - narrowing * shift[i] * shift[k]
            };
            for (i, &slot) in latent.iter().enumerate() {
                sums.scores[slot] += second * shift[i];
                let column = &mut spread[slot * width..][..width];
                latent.iter().enumerate().for_each(|(k, &other)| column[other] += posterior(i, k));
            }
            for (i, &(at, count)) in (pattern.stated..).zip(&pattern.replicated) {
                let error =
                    |case| means[case * width + latent[i]] - batch.values[case * width + latent[i]];
                let squares: f64 =
                    pattern.cases.clone().map(|c| weights[c] * error(c).powi(2)).sum();
                let variance = self.distributions[0].replicate_variances[at] / count;
                sums.replicates[at].0 += 0.5 * ((squares + posterior(i, i)) / variance - total);
            }
        }
        let mut products = weighted_gram(means, width, weights);
        for (slot, spread) in spread.chunks(width).enumerate() {
            add_scaled(products.col_as_slice_mut(slot), 1.0, spread);
        }
        products
    }

    /// Sums each row's likelihood over its states and the components, and gives each case its
    /// posterior share of the row's weight. The integrals of a row with no response are cleared.
    fn weigh_cases(&self, batch: &Batch, parts: &mut [Part]) -> Sums {
        let (variances, width) = (&self.distributions[0].replicate_variances, self.layout.width());
        let mut sums = Sums {
            weight: 0.0,
            answers: 0.0,
            rows: Vec::with_capacity(batch.rows.len()),
            ln_likelihood: 0.0,
            excess: 0.0,
            products: Mat::zeros(width, width),
            scores: vec![0.0; width * (1 + self.layout.logistic.len())],
            components: Vec::new(),
            replicates: vec![(0.0, 0.0); variances.len()],
            curvatures: Vec::new(),
            expected: Vec::new(),
            curved: Vec::new(),
        };
        let mut of_parts = vec![0.0; parts.len()];
        for (position, row) in batch.rows.iter().enumerate() {
            let (cases, mut own) = (|| row.cases.clone(), row.constant);
            let answered = row.answered
                && (self.counted == Counted::All || self.counted == Counted::Whole && row.whole);
            for (Part { weights, integrals, .. }, total) in parts.iter_mut().zip(&mut of_parts) {
                if answered {
                    add_scaled(&mut weights[cases()], -1.0, &integrals.value[cases()]);
                } else {
                    integrals.first[cases()].fill(0.0);
                    integrals.second[cases()].fill(0.0);
                }
                *total = normalise(&mut weights[cases()]);
            }
            own += normalise(&mut of_parts);
            for (Part { weights, integrals, .. }, share) in parts.iter_mut().zip(&of_parts) {
                if answered {
                    sums.excess += row.weight
                        * share
                        * (dot(&weights[cases()], &integrals.loss[cases()]) - row.least);
                }
                weights[cases()].iter_mut().for_each(|weight| *weight *= row.weight * share);
            }
            if answered {
                own += row.least / self.quadrature.dispersion - self.normaliser.ln_mass;
                own += self.baseline.map_or(0.0, |baseline| baseline.rest[row.index]);
                sums.answers += row.weight;
            }
            let within = batch.within[position * variances.len()..].iter().zip(variances);
            for ((&(freedom, squares), variance), sum) in within.zip(&mut sums.replicates) {
                own -= 0.5 * (freedom * variance.ln() + squares / variance);
                sum.0 += 0.5 * row.weight * (squares / variance - freedom);
                sum.1 += row.weight * freedom;
            }
            sums.weight += row.weight;
            sums.ln_likelihood += row.weight * own;
            sums.rows.push(own);
        }
        sums
    }

    /// The scores and curvatures of the response's model and of the logistic equations.
    fn add_scores(&self, batch: &Batch, part: &Part, sums: &mut Sums) {
        let Part { given: Conditional { means, chances, .. }, integrals, weights, .. } = part;
        let mut curvatures = Vec::new();
        let (layout, cases) = (self.layout, weights.len());
        let equations = layout.logistic.len();
        let mut add_curvature = |size: usize, of_case: &dyn Fn(usize) -> f64| {
            if self.with_curvature {
                let weights = Vec::from_iter((0..cases).map(|case| weights[case] * of_case(case)));
                curvatures.push(weighted_gram(means, size, &weights));
            }
        };
        let mut residuals =
            Vec::from_iter(weights.iter().zip(&integrals.first).map(|(w, d)| w * d));
        add_curvature(layout.width(), &|case| integrals.curvature(case));
        let levels = layout.discrete.iter().enumerate();
        let levels = levels.flat_map(|(at, d)| d.other_levels().map(move |level| (at, level)));
        for (equation, (at, level)) in levels.enumerate() {
            let chance = |case: usize| chances[case * equations + equation];
            let is_at = |case: usize| batch.levels[case * layout.discrete.len() + at] == level;
            residuals.extend((0..cases).map(|c| weights[c] * (f64::from(is_at(c)) - chance(c))));
            add_curvature(layout.logistic[equation].slot, &|c| chance(c) * (1.0 - chance(c)));
        }
        let scores = product(as_columns(means, layout.width()), as_columns(&residuals, cases));
        add_scaled(&mut sums.scores, 1.0, &scores);
        if sums.curvatures.is_empty() {
            sums.curvatures = curvatures;
        } else {
            sums.curvatures
                .iter_mut()
                .zip(&curvatures)
                .for_each(|(sum, more)| add_matrix(sum, more));
        }
    }
}
