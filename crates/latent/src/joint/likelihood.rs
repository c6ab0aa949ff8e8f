//! The joint likelihood and its gradient, in one pass over the rows.

use faer::Mat;
use rayon::prelude::*;

use super::batch::Batch;
use super::conditional::{Conditional, Distribution, normalise};
use super::layout::Layout;
use crate::algebra::{
    add_matrix, add_scaled, as_columns, dot, mirror, product, push_product, weighted_gram,
};
use crate::dispersion::{Density, Normaliser};
use crate::quadrature::{Integrals, Quadrature, RULES};

/// The weight, in rows, of a prior that the standardised covariates are unrelated. It is too light
/// to move an estimate that the data determine, and keeps the rest finite: those of a column that
/// others predict perfectly, or of a rare level.
pub(crate) const PRIOR_ROWS: f64 = 0.1;
/// Batches whose sums are held at once.
const BATCHES_AT_ONCE: usize = 64;

/// The function to minimise: the negative log-likelihood, plus the priors' terms.
pub(crate) struct Likelihood<'a> {
    pub layout: &'a Layout,
    pub batches: Vec<Batch>,
    pub density: Density<'a>,
    /// The precision of a normal prior on each standardised coefficient; zero for none.
    pub ridge: f64,
    /// The dispersion is estimated as if the residuals of this many rows had not been fitted at all,
    /// which keeps it above zero.
    pub unfitted_rows: f64,
    /// Which of the quadrature rules is used.
    pub rule: usize,
}

/// Weighted sums over rows.
#[derive(Debug, Clone)]
pub(crate) struct Sums {
    pub weight: f64,
    pub answers: f64,
    /// Each row's log-likelihood, not weighted, in the order of the batches.
    pub rows: Vec<f64>,
    pub ln_likelihood: f64,
    /// The posterior mean of the loss less its least value.
    excess: f64,
    /// The posterior cross-products of the slots.
    pub products: Mat<f64>,
    /// The score for a coefficient on each slot: the response's, then each logistic equation's.
    scores: Vec<f64>,
    /// For each replicated slot, the score for its log-variance and its degrees of freedom.
    pub replicates: Vec<(f64, f64)>,
    /// If asked for, the lower triangles of the slots' cross-products, weighted by the curvature of
    /// the response's model and then of each logistic equation.
    pub curvatures: Vec<Mat<f64>>,
}

/// The function at some parameters.
#[derive(Debug, Clone)]
pub(crate) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    pub sums: Sums,
}

/// What a pass holds fixed.
struct Pass<'a> {
    layout: &'a Layout,
    distribution: Distribution<'a>,
    beta: Vec<f64>,
    quadrature: Quadrature<'a>,
    normaliser: Normaliser,
    with_curvature: bool,
}

impl Sums {
    fn add(mut self, other: Self) -> Self {
        self.weight += other.weight;
        self.answers += other.answers;
        self.rows.extend(other.rows);
        self.ln_likelihood += other.ln_likelihood;
        self.excess += other.excess;
        add_matrix(&mut self.products, &other.products);
        add_scaled(&mut self.scores, 1.0, &other.scores);
        for (sum, more) in self.replicates.iter_mut().zip(other.replicates) {
            *sum = (sum.0 + more.0, sum.1 + more.1);
        }
        self.curvatures
            .iter_mut()
            .zip(&other.curvatures)
            .for_each(|(sum, more)| add_matrix(sum, more));
        self
    }
}

impl Likelihood<'_> {
    pub fn dispersion(&self, parameters: &[f64]) -> f64 {
        self.layout.dispersion.map_or(1.0, |at| parameters[at].exp())
    }

    /// `None` where the parameters are too extreme to compute with.
    pub fn at(&self, parameters: Vec<f64>, with_curvature: bool) -> Option<Point> {
        let (layout, dispersion) = (self.layout, self.dispersion(&parameters));
        let pass = Pass {
            layout,
            distribution: Distribution::new(layout, &parameters),
            beta: layout.spread(&parameters),
            quadrature: Quadrature {
                loss: self.density.loss,
                dispersion,
                rule: &RULES[self.rule],
                centred: true,
            },
            normaliser: self.density.normaliser(dispersion),
            with_curvature,
        };
        let mut sums = None;
        for batches in self.batches.chunks(BATCHES_AT_ONCE) {
            let each: Option<Vec<Sums>> =
                batches.par_iter().map(|batch| pass.over(batch)).collect();
            sums = sums.into_iter().chain(each?).reduce(Sums::add);
        }
        let mut sums = sums?;
        mirror(&mut sums.products);

        let (mut value, mut gradient) = (-sums.ln_likelihood, vec![0.0; layout.parameters]);
        let mut shrink = |at: usize, precision: f64, score: f64| {
            value += 0.5 * precision * parameters[at] * parameters[at];
            gradient[at] = precision * parameters[at] - score;
        };
        for (at, &slot) in layout.terms.iter().enumerate() {
            let score = sums.scores[slot] + layout.constant_part(slot) * sums.scores[0];
            shrink(at, if slot == 0 { 0.0 } else { self.ridge }, score);
        }
        for (equation, scores) in
            layout.logistic.iter().zip(sums.scores.chunks(layout.width()).skip(1))
        {
            let coefficients = equation.coefficients.clone().zip(scores);
            coefficients.for_each(|(at, &score)| shrink(at, PRIOR_ROWS, score));
        }
        if let Some(at) = layout.dispersion {
            let added = 0.5 * self.unfitted_rows * self.density.null_dispersion;
            value += added / dispersion;
            gradient[at] =
                (sums.answers * pass.normaliser.excess - sums.excess - added) / dispersion;
        }
        for (&(_, at), &(score, _)) in layout.replicated.iter().zip(&sums.replicates) {
            gradient[at] = -score;
        }
        for equation in &layout.linear {
            let (range, slot) = (equation.coefficients.clone(), equation.slot);
            let contrast = Vec::from_iter(parameters[range.clone()].iter().copied().chain([-1.0]));
            let products = |k: usize| sums.products.col_as_slice(k);
            let moment = |k: usize| dot(&contrast, products(k)) + PRIOR_ROWS * contrast[k];
            let moments = Vec::from_iter((0..=slot).map(moment));
            let (ln_variance, precision) = (parameters[range.end], (-parameters[range.end]).exp());
            value += 0.5 * PRIOR_ROWS * (precision * dot(&contrast, &contrast) + ln_variance);
            add_scaled(&mut gradient[range.clone()], precision, &moments);
            gradient[range.end] =
                0.5 * (sums.weight + PRIOR_ROWS - precision * dot(&contrast, &moments));
        }
        let finite = value.is_finite() && gradient.iter().all(|slope| slope.is_finite());
        finite.then_some(Point { parameters, value, gradient, sums })
    }
}

impl Pass<'_> {
    fn over(&self, batch: &Batch) -> Option<Sums> {
        let (width, cases) = (self.layout.width(), batch.response.len());
        let Conditional { mut means, covariances, ln_density, chances } =
            self.distribution.given(batch)?;
        // Each pattern's Vβ, one after another, and each case's linear predictor and its variance.
        let (mut shifts, mut own, mut variances) =
            (Vec::new(), Vec::new(), Vec::with_capacity(cases));
        for (pattern, covariance) in batch.patterns.iter().zip(&covariances) {
            own.clear();
            own.extend(pattern.latent.iter().map(|&slot| self.beta[slot]));
            push_product(&mut shifts, covariance, &own);
            variances.resize(pattern.cases.end, dot(&own, &shifts[shifts.len() - own.len()..]));
        }
        let mut eta = product(as_columns(&means, width).transpose(), as_columns(&self.beta, width));
        add_scaled(&mut eta, 1.0, &batch.offset);
        let mut integrals = self.quadrature.integrate(&batch.response, &eta, &variances);

        let (mut sums, weights) = self.weigh_cases(batch, ln_density, &mut integrals);
        self.add_scores(batch, &means, &chances, &weights, &integrals, &mut sums);

        // The response moves each mean along Vβ, and narrows the covariance in that direction.
        let (mut spread, mut shifts) = (vec![0.0; width * width], &shifts[..]);
        for (pattern, covariance) in batch.patterns.iter().zip(&covariances) {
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
                let variance = self.distribution.replicate_variances[at] / count;
                sums.replicates[at].0 += 0.5 * ((squares + posterior(i, i)) / variance - total);
            }
        }
        sums.products = weighted_gram(&means, width, &weights);
        for (slot, spread) in spread.chunks(width).enumerate() {
            add_scaled(sums.products.col_as_slice_mut(slot), 1.0, spread);
        }
        Some(sums)
    }

    /// Sums each row's likelihood over its states, and gives each case its posterior share of the
    /// row's weight. The integrals of a row with no response are cleared.
    fn weigh_cases(
        &self,
        batch: &Batch,
        mut weights: Vec<f64>,
        integrals: &mut Integrals,
    ) -> (Sums, Vec<f64>) {
        let variances = &self.distribution.replicate_variances;
        let mut sums = Sums {
            weight: 0.0,
            answers: 0.0,
            rows: Vec::with_capacity(batch.rows.len()),
            ln_likelihood: 0.0,
            excess: 0.0,
            products: Mat::new(),
            scores: Vec::new(),
            replicates: vec![(0.0, 0.0); variances.len()],
            curvatures: Vec::new(),
        };
        for (position, row) in batch.rows.iter().enumerate() {
            let (cases, mut own) = (row.cases.clone(), row.constant);
            let shares = &mut weights[cases.clone()];
            if row.answered {
                add_scaled(shares, -1.0, &integrals.value[cases.clone()]);
                own += row.least / self.quadrature.dispersion - self.normaliser.ln_mass;
            } else {
                integrals.first[cases.clone()].fill(0.0);
                integrals.second[cases.clone()].fill(0.0);
            }
            own += normalise(shares);
            if row.answered {
                sums.answers += row.weight;
                sums.excess += row.weight * (dot(shares, &integrals.loss[cases]) - row.least);
            }
            shares.iter_mut().for_each(|share| *share *= row.weight);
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
        (sums, weights)
    }

    /// The scores and curvatures of the response's model and of the logistic equations.
    fn add_scores(
        &self,
        batch: &Batch,
        means: &[f64],
        chances: &[f64],
        weights: &[f64],
        integrals: &Integrals,
        sums: &mut Sums,
    ) {
        let (layout, cases) = (self.layout, weights.len());
        let equations = layout.logistic.len();
        let mut add_curvature = |size: usize, of_case: &dyn Fn(usize) -> f64| {
            if self.with_curvature {
                let weights = Vec::from_iter((0..cases).map(|case| weights[case] * of_case(case)));
                sums.curvatures.push(weighted_gram(means, size, &weights));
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
        sums.scores = product(as_columns(means, layout.width()), as_columns(&residuals, cases));
    }
}
