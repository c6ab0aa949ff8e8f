//! The joint likelihood and its gradient, in one pass over the rows.

use faer::Mat;
use rayon::prelude::*;

use super::batch::Batch;
use super::conditional::Distribution;
use super::hazard::Hazard;
use super::layout::Layout;
use super::pass::Pass;
use crate::algebra::{add_matrix, add_scaled, dot, mirror};
use crate::dispersion::Density;
use crate::hazard::Steps;
use crate::quadrature::{Quadrature, RULES};

/// The weight, in rows, of a prior that the standardised covariates are unrelated. It is too light
/// to move an estimate that the data determine, and keeps the rest finite: those of a column that
/// others predict perfectly, or of a rare level.
pub(crate) const PRIOR_ROWS: f64 = 0.1;
/// Batches whose sums are held at once.
const BATCHES_AT_ONCE: usize = 64;

/// The function to minimise: the negative log-likelihood, plus the priors' terms.
#[derive(Clone, Copy)]
pub(crate) struct Likelihood<'a> {
    pub layout: &'a Layout,
    pub batches: &'a [Batch],
    pub density: Density<'a>,
    pub steps: Option<&'a Steps<'a>>,
    /// The precision of a normal prior on each standardised coefficient; zero for none.
    pub ridge: f64,
    /// The dispersion is estimated as if the residuals of this many rows had not been fitted at all,
    /// which keeps it above zero.
    pub unfitted_rows: f64,
    pub counted: Counted,
    /// A coefficient whose variance passes its limit is running away. There may be none.
    pub variance_limits: &'a [f64],
    /// Which of the quadrature rules is used.
    pub rule: usize,
}

/// Whose responses count. Without any, it is the likelihood of the covariates alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Counted {
    All,
    /// Those of rows in which every predictor is read.
    Whole,
    None,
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
    pub excess: f64,
    /// The posterior cross-products of the slots.
    pub products: Mat<f64>,
    /// The score for a coefficient on each slot: the response's, each logistic equation's, and each
    /// gate's.
    pub scores: Vec<f64>,
    /// For each replicated slot, the score for its log-variance and its degrees of freedom.
    pub replicates: Vec<(f64, f64)>,
    /// If asked for, the lower triangles of the slots' cross-products, weighted by the curvature of
    /// the response's model and then of each logistic equation and gate.
    pub curvatures: Vec<Mat<f64>>,
    /// If there is a mixture, each component's part of the products.
    pub components: Vec<Mat<f64>>,
    /// In Cox's model, each row's number of expected events, in the order of the batches.
    pub expected: Vec<f64>,
    /// With curvatures, also each row's curvature, and then that times each predictor.
    pub curved: Vec<f64>,
}

/// The function at some parameters.
#[derive(Debug, Clone)]
pub(crate) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    pub sums: Sums,
    pub hazard: Option<Hazard>,
}

impl Sums {
    fn add(mut self, other: Self) -> Self {
        self.weight += other.weight;
        self.answers += other.answers;
        self.rows.extend(other.rows);
        self.expected.extend(other.expected);
        self.curved.extend(other.curved);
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
        self.components
            .iter_mut()
            .zip(&other.components)
            .for_each(|(sum, more)| add_matrix(sum, more));
        self
    }

    /// The products that concern one component of a normal slot.
    pub fn products_of(&self, component: Option<usize>) -> &Mat<f64> {
        component.map_or(&self.products, |component| &self.components[component])
    }
}

impl Likelihood<'_> {
    pub fn dispersion(&self, parameters: &[f64]) -> f64 {
        self.layout.dispersion.map_or(self.density.null_dispersion, |at| parameters[at].exp())
    }

    /// `None` where the parameters are too extreme to compute with.
    pub fn at(&self, parameters: Vec<f64>, with_curvature: bool) -> Option<Point> {
        let (layout, dispersion) = (self.layout, self.dispersion(&parameters));
        let steps = self.steps.filter(|_| self.counted != Counted::None);
        let heights = || parameters[layout.hazard.clone()].iter().map(|ln| ln.exp()).collect();
        let baseline = steps.map(|steps| steps.baseline(heights()));
        let pass = Pass {
            baseline: baseline.as_ref(),
            layout,
            distributions: (0..layout.components())
                .map(|k| Distribution::new(layout, &parameters, k))
                .collect(),
            gates: layout.gates().map(|gate| &parameters[gate.coefficients.clone()]).collect(),
            beta: layout.spread(&parameters),
            quadrature: Quadrature {
                loss: self.density.loss,
                dispersion,
                rule: &RULES[self.rule],
                centred: true,
            },
            normaliser: self.density.normaliser(dispersion),
            with_curvature,
            counted: self.counted,
        };
        let mut sums = None;
        for batches in self.batches.chunks(BATCHES_AT_ONCE) {
            let each: Option<Vec<Sums>> =
                batches.par_iter().map(|batch| pass.over(batch)).collect();
            sums = sums.into_iter().chain(each?).reduce(Sums::add);
        }
        let mut sums = sums?;
        sums.components.iter_mut().chain([&mut sums.products]).for_each(mirror);

        let (mut value, mut gradient) = (-sums.ln_likelihood, vec![0.0; layout.parameters]);
        let mut shrink = |at: usize, precision: f64, score: f64| {
            value += 0.5 * precision * parameters[at] * parameters[at];
            gradient[at] = precision * parameters[at] - score;
        };
        for (at, &slot) in layout.terms.iter().enumerate() {
            let score = sums.scores[slot] + layout.constant_part(slot) * sums.scores[0];
            shrink(at, if slot == 0 { 0.0 } else { self.ridge }, score);
        }
        for (equation, scores) in layout
            .logistic
            .iter()
            .chain(layout.gates())
            .zip(sums.scores.chunks(layout.width()).skip(1))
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
        for (equation, component) in layout.all_linear() {
            let (range, slot) = (equation.coefficients.clone(), equation.slot);
            let contrast = Vec::from_iter(parameters[range.clone()].iter().copied().chain([-1.0]));
            let products = sums.products_of(component);
            let moment =
                |k: usize| dot(&contrast, products.col_as_slice(k)) + PRIOR_ROWS * contrast[k];
            let moments = Vec::from_iter((0..=slot).map(moment));
            let (ln_variance, precision) = (parameters[range.end], (-parameters[range.end]).exp());
            value += 0.5 * PRIOR_ROWS * (precision * dot(&contrast, &contrast) + ln_variance);
            add_scaled(&mut gradient[range.clone()], precision, &moments);
            gradient[range.end] =
                0.5 * (products[(0, 0)] + PRIOR_ROWS - precision * dot(&contrast, &moments));
        }
        let hazard = steps
            .zip(baseline)
            .map(|(steps, baseline)| Hazard::new(self, steps, baseline, &mut sums));
        if let Some(hazard) = &hazard {
            gradient[layout.hazard.clone()].copy_from_slice(&hazard.gradient);
        }
        let finite = value.is_finite() && gradient.iter().all(|slope| slope.is_finite());
        finite.then_some(Point { parameters, value, gradient, sums, hazard })
    }
}
