//! The integrated likelihood, as a function of the coefficients alone.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use optim::{Objective, Sample, Shape, Stop};

use super::Calibrated;
use super::anchor::{Anchor, Derivatives};
use super::marginal::{Plan, Responses};
use super::profile::{Absorbed, Profile};
use super::residual::{Plain, Residual};
use crate::algebra::add_scaled;

/// The dispersion is estimated again once it is out by this share of the scale.
const STALE: f64 = 0.02;
/// Rows get new rules once some variance is past its rule's limit by this factor.
const SLACK: f64 = 1.5;
/// How often either may happen at one level.
const UPDATE_LIMIT: usize = 5;
/// With fewer rows than this for each coefficient, the residuals are too small to tell of the
/// variances of η. Their score would act as a ridge, and draw in more columns than there are rows.
const ROWS_PER_TERM: f64 = 10.0;
/// A level takes a few evaluations. After this many, the search is lost in the quadrature's error.
const USUAL_EVALUATIONS: usize = 20;
/// After this many, the variances bend the function too sharply for Newton's steps.
const EVALUATION_LIMIT: usize = 500;

/// The mean negative log-likelihood of the responses, with each row's unknown predictors
/// integrated out. Without blanks or error it is the mean loss, as in [`optim::Glm`].
///
/// It need not be convex, so a path's certificate shows a stationary point. If the loss has a
/// dispersion, that and the scale by which the function is multiplied, to keep λ in the units of
/// the loss, are re-estimated along the path. They are each point's `nuisance`.
///
/// In Cox's model the baseline hazard is at its best at every point, the value is half the mean
/// deviance, and the intercept stays where it starts.
///
/// On wide data, once a path has more than one coefficient for every ten rows, each row's variance
/// of η is held where it then is. The function is convex from there on. The same is done if a
/// level is very slow to solve, as with large counts that are far too dispersed for their loss.
pub struct Integrated<'a> {
    sample: &'a Sample<'a>,
    residual: &'a Residual<'a>,
    responses: Responses<'a>,
    profile: Option<Profile<'a>>,
    absorbed: Option<Absorbed<'a>>,
    subjects: f64,
    /// What has been taken from the responses, and so from η.
    centre: f64,
    unit: f64,
    dispersion: f64,
    scale: f64,
    /// The best dispersion and scale at the last level, and at this one.
    best: [[f64; 2]; 2],
    plan: Plan,
    updates: usize,
    evaluations: usize,
    anchor: Anchor,
    /// Whether the gradient was asked for here, so that the next line search starts here.
    accepted: AtomicBool,
    /// The value as it was integrated, and as it was reported.
    values: (f64, f64),
    /// Whether the variances no longer follow the coefficients.
    held: bool,
    /// The non-zero coefficients, in the design's units.
    terms: Vec<(usize, f64)>,
    eta: Vec<f64>,
    variances: Vec<f64>,
    tempered: Vec<(usize, f64)>,
    shifts: Vec<f64>,
    rows: Derivatives,
    frozen: Derivatives,
    /// What the variances add to the gradient, and the columns where they may.
    pulls: Vec<f64>,
    pulled: Vec<usize>,
    curvature: f64,
}

impl<'a> Integrated<'a> {
    pub(super) fn new(sample: &'a Sample, calibrated: &'a Calibrated) -> Self {
        let Calibrated { residual, density, centre, centred, outcome, steps, .. } = calibrated;
        let rows = sample.design().rows();
        let mut this = Self {
            sample,
            residual,
            responses: Responses::new(density, centred, sample.weights()),
            profile: steps.as_ref().map(|steps| Profile::new(steps, centred, &calibrated.shares)),
            absorbed: None,
            subjects: outcome.answers(),
            centre: *centre,
            unit: if density.loss.is_least_squares() { sample.response_scale() } else { 1.0 },
            dispersion: density.null_dispersion,
            scale: density.null_dispersion,
            best: [[density.null_dispersion; 2]; 2],
            plan: Plan::default(),
            updates: 0,
            evaluations: 0,
            anchor: Anchor::default(),
            accepted: AtomicBool::new(false),
            values: (0.0, 0.0),
            held: false,
            terms: Vec::new(),
            eta: vec![0.0; rows],
            variances: vec![0.0; rows],
            tempered: Vec::new(),
            shifts: Vec::new(),
            rows: Derivatives::default(),
            frozen: Derivatives::default(),
            pulls: vec![0.0; sample.design().covariates() + 1],
            pulled: Vec::new(),
            curvature: 0.0,
        };
        this.move_to(&[], &[]);
        if this.replan(1.0) {
            this.evaluate();
        }
        this.freeze_hessian();
        this
    }

    fn evaluate(&mut self) -> f64 {
        let Self { responses, scale, .. } = *self;
        let integrate =
            |eta: &[f64]| responses.integrate(eta, &self.variances, self.dispersion, &self.plan);
        let integrals = match &mut self.profile {
            Some(profile) => profile.integrate(&self.eta, integrate),
            None => integrate(&self.eta),
        };
        let curvature = (0..self.eta.len()).map(|row| integrals.curvature(row)).collect();
        self.rows = Derivatives {
            slope: responses.weigh(integrals.first, -scale),
            curvature: responses.weigh(curvature, scale),
            spread: responses.weigh(integrals.second, -scale),
        };
        let mut spread = Cow::Borrowed(&self.rows.spread[..]);
        self.tempered.iter().for_each(|&(row, slope)| spread.to_mut()[row] *= slope);
        self.curvature = self.rows.curvature.iter().sum();
        self.pulled.drain(..).for_each(|column| self.pulls[column] = 0.0);
        if !self.held {
            for (column, pull) in self.residual.weighted_shift(&self.terms, &self.shifts, &spread) {
                self.pulls[column] += pull * self.sample.inverse_scale(column);
                self.pulled.push(column);
            }
        }
        let value = responses.weigh(integrals.value, scale).iter().sum();
        self.values = (value, value);
        value
    }

    /// Sets η less the centre, which leaves the intercept first so that no digits are lost.
    fn predict(&mut self, columns: &[usize], beta: &[f64]) {
        let (mut columns, mut beta) = (columns.to_vec(), beta.to_vec());
        let intercept = self.sample.design().covariates();
        if let Some(at) = columns.iter().position(|&column| column == intercept) {
            beta[at] -= self.centre;
        } else if self.centre != 0.0 {
            columns.push(intercept);
            beta.push(-self.centre);
        }
        self.sample.predict(&columns, &beta, &mut self.eta);
    }

    /// Whether a column is an intercept whose work the baseline hazard does.
    fn is_pinned(&self, column: usize) -> bool {
        self.profile.is_some() && column == self.sample.design().covariates()
    }

    /// Stops the variances from following the coefficients.
    fn hold(&mut self) {
        (self.held, self.best) = (true, [[self.dispersion, self.scale]; 2]);
    }

    /// Gives the rows new rules if some row's is too coarse, and says whether it did.
    fn replan(&mut self, slack: f64) -> bool {
        let eta = self.profile.as_ref().map_or(&self.eta, |profile| &profile.eta);
        let plan = |slack| self.responses.plan(eta, &self.variances, self.dispersion, slack);
        let stale = !self.plan.meets(&plan(slack));
        if stale {
            self.plan = plan(1.0);
        }
        stale
    }

    /// Adopts this dispersion and scale if they differ by more than a `share`, and says whether.
    fn adopt(&mut self, [dispersion, scale]: [f64; 2], share: f64) -> bool {
        let change = (dispersion - self.dispersion).abs().max((scale - self.scale).abs());
        let stale = change > share * self.scale;
        if stale {
            (self.dispersion, self.scale) = (dispersion, scale);
        }
        stale
    }
}

impl Objective for Integrated<'_> {
    fn dimension(&self) -> usize {
        self.pulls.len()
    }

    /// Newton steps suit it: they use the convex part of its Hessian, and check their descent.
    fn shape(&self) -> Shape {
        let weighted_squares = self.held && self.responses.density.loss.is_least_squares();
        if weighted_squares { Shape::Quadratic } else { Shape::Convex }
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn cost_per_column(&self) -> usize {
        self.eta.len()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.evaluations += 1;
        if std::mem::take(self.accepted.get_mut()) {
            let reported = self.values.1;
            if self.evaluations > USUAL_EVALUATIONS && self.replan(SLACK) {
                self.evaluate();
            }
            let (integrated, rows) = (self.values.0, std::mem::take(&mut self.rows));
            let (eta, variances) = (self.eta.clone(), self.variances.clone());
            self.anchor = Anchor { eta, variances, rows, integrated, reported };
            if self.evaluations > EVALUATION_LIMIT {
                self.hold();
            }
        }
        self.predict(columns, beta);
        if !self.held {
            self.terms = self.sample.unscale(columns, beta).terms;
            self.variances =
                self.residual.row_variances(&self.terms, self.eta.len(), &mut self.shifts);
            self.tempered = self.responses.temper(&mut self.variances);
        }
        let value = self.evaluate();
        if self.evaluations > USUAL_EVALUATIONS && !self.anchor.eta.is_empty() {
            self.values.1 =
                self.anchor.value_at(&self.eta, &self.variances, &self.rows, value, self.scale);
        }
        self.values.1
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.accepted.store(true, Relaxed);
        self.sample.correlate(columns, &[&self.rows.slope], out);
        for (out, &column) in out.iter_mut().zip(columns) {
            *out = if self.is_pinned(column) { 0.0 } else { *out + self.pulls[column] };
        }
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        let mut suspects = self.sample.suspects(&self.rows.slope, level, weights);
        suspects.extend(self.pulled.iter().filter(|&&column| weights[column].is_finite()));
        suspects.sort_unstable();
        suspects.dedup();
        suspects
    }

    fn curvature(&self) -> f64 {
        self.curvature
    }

    fn has_flat_rows(&self) -> bool {
        let mut rows = self.rows.curvature.iter().zip(self.sample.weights());
        rows.any(|(curvature, weight)| *curvature < 0.01 * weight * self.curvature)
    }

    fn update_nuisance(&mut self, _tolerance: f64, _spent: f64) -> Result<Option<f64>, Stop> {
        self.updates += 1;
        let added = self.responses.added_dispersion(&self.variances);
        if self.responses.density.loss.has_dispersion() && added > 0.0 && !self.held {
            let dispersion = self.responses.dispersion(&self.eta, &self.variances, self.dispersion);
            self.best[1] = [dispersion, dispersion + added];
        }
        let stale =
            self.updates <= UPDATE_LIMIT && self.adopt(self.best[1], STALE) | self.replan(SLACK);
        Ok(stale.then(|| self.evaluate()))
    }

    /// Acts before either is stale, since a change between levels costs no second solve.
    fn predict_nuisance(&mut self, ahead: f64) -> Option<f64> {
        self.evaluations = 0;
        let crowded = ROWS_PER_TERM * self.terms.len() as f64 > self.subjects;
        if crowded && !self.held && matches!(self.residual.plain, Plain::Diagonal(_)) {
            self.hold();
            return Some(self.evaluate());
        }
        let [before, now] = self.best;
        let next = [0, 1].map(|k| now[k] * (now[k] / before[k]).powf(ahead).clamp(0.5, 2.0));
        (self.best[0], self.updates) = (now, 0);
        let changed = self.adopt(next, 0.25 * STALE) | self.replan(SLACK.sqrt());
        (changed || self.values.0 != self.values.1).then(|| self.evaluate())
    }

    fn nuisance(&self) -> Vec<f64> {
        let has_dispersion = self.responses.density.loss.has_dispersion();
        if has_dispersion { vec![self.dispersion, self.scale] } else { Vec::new() }
    }

    fn freeze_hessian(&mut self) {
        self.frozen.clone_from(&self.rows);
        self.absorbed = self.profile.as_ref().map(|profile| profile.absorbed(&self.rows.curvature));
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        let weighted = |&column: &usize| {
            let mut values = self.sample.column(column);
            let absorbed = self.absorbed.as_ref().filter(|_| !self.is_pinned(column));
            let absorbed = absorbed.map_or_default(|absorbed| absorbed.times(&values));
            values.iter_mut().zip(&self.frozen.curvature).for_each(|(value, h)| *value *= h);
            add_scaled(&mut values, -1.0, &absorbed);
            values
        };
        let vectors = Vec::from_iter(right.iter().map(weighted));
        self.sample.correlate(left, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), out);
        if let Some(k) = right.iter().position(|&column| self.is_pinned(column)) {
            // Its own entry stays as any other column's might be, and it moves with none.
            for (row, &column) in out.chunks_mut(right.len()).zip(left) {
                row[k] *= f64::from(self.is_pinned(column));
            }
        }
        if self.held {
            return;
        }
        let diagonal = self.residual.weighted_diagonal(right, &self.frozen.spread);
        for (k, (&column, added)) in right.iter().zip(diagonal).enumerate() {
            if let Some(i) = left.iter().rposition(|&other| other == column) {
                out[i * right.len() + k] +=
                    added.max(0.0) * self.sample.inverse_scale(column).powi(2);
            }
        }
    }
}
