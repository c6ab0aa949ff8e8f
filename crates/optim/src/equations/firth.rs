//! The likelihood with Jeffreys' prior as a penalty (Firth, 1993).

use glm_loss::Loss;

use super::convex::{Convex, Factor, Iterate, NEGLIGIBLE_CHANGE};
use crate::kernels::{add_scaled, dot, product};
use crate::memory::Memory;

/// The coefficients, in the problem's basis, that minimise `mean loss − ln det(information)/2n`.
///
/// That function is not convex: an outlying row can give it one minimum near zero, where the row is
/// informative, and another near the fit of the other rows. So descent starts from both.
pub(super) fn minimise(problem: &mut Convex) -> Option<Vec<f64>> {
    /// Against the summed loss: a normal prior with an SD of ten, which keeps the start finite.
    const WEAK_RIDGE: f64 = 0.01;
    let ridge = problem.ridge.clone();
    problem.ridge.iter_mut().for_each(|ridge| *ridge += WEAK_RIDGE / problem.weights.len() as f64);
    let fitted = problem.minimise(None).map(|(at, _)| at.beta);
    problem.ridge = ridge;
    let starts = fitted.into_iter().chain([problem.origin()]);
    let minima = starts.filter_map(|start| descend(problem, start));
    minima.min_by(|a, b| a.value.total_cmp(&b.value)).map(|best| best.at.beta)
}

/// The expected curvature of a row. In an exponential family the curvature is linear in the
/// response, so the mean can stand in for it. A loss that refuses its own mean is taken as binary.
fn information(loss: &dyn Loss, eta: f64) -> f64 {
    let (mean, curvature) = (loss.mean(eta), |y: f64| loss.at(y, eta).curvature);
    match loss.check(mean) {
        Ok(()) => curvature(mean),
        Err(_) => mean * curvature(1.0) + (1.0 - mean) * curvature(0.0),
    }
}

struct Penalised {
    at: Iterate,
    /// Each row's information, times its weight.
    information: Vec<f64>,
    factor: Factor,
    value: f64,
}

impl Penalised {
    fn new(problem: &Convex, beta: Vec<f64>) -> Self {
        let at = problem.at(beta);
        let rows = Vec::from_iter(at.eta.iter().map(|&eta| information(problem.loss, eta)));
        let information = product(&rows, &problem.weights);
        let factor = problem.plain_factor(&information);
        let half_log_det: f64 = (0..at.beta.len()).map(|k| factor.0[(k, k)].abs().ln()).sum();
        let value = at.value - half_log_det / rows.len() as f64;
        Self { at, information, factor, value }
    }

    /// The gradient, and the rows' curvatures with their leverages held fixed.
    fn derivatives(&self, problem: &Convex) -> (Vec<f64>, Vec<f64>) {
        /// Balances truncation against rounding in a central difference.
        const STEP: f64 = 1e-5;
        let leverages = problem.leverages(&self.information, &self.factor);
        let (mut slopes, mut curvatures) =
            (self.at.rows.slope.clone(), self.at.rows.curvature.clone());
        for (i, eta) in self.at.eta.iter().enumerate() {
            let [below, here, above] =
                [-STEP, 0.0, STEP].map(|step| information(problem.loss, eta + step).ln());
            // A row whose information has underflowed has no leverage.
            if (below + here + above).is_finite() {
                let share = 0.5 * leverages[i] / self.at.eta.len() as f64;
                slopes[i] -= share * (above - below) / (2.0 * STEP);
                curvatures[i] += share * ((2.0 * here - above - below) / (STEP * STEP)).max(0.0);
            }
        }
        (problem.gradient(&self.at.beta, &slopes), curvatures)
    }
}

/// Quasi-Newton descent. Secants supply what the leverages' own change adds to the Hessian.
fn descend(problem: &Convex, start: Vec<f64>) -> Option<Penalised> {
    const MOST_STEPS: usize = 500;
    /// A predicted fall that is accepted as none, if a loss's own rounding keeps steps from ending.
    const STALLED: f64 = 1e-9;
    let mut now = Some(Penalised::new(problem, start)).filter(|now| now.value.is_finite())?;
    let (mut gradient, mut curvatures) = now.derivatives(problem);
    let mut memory = Memory::default();
    for steps in 0..MOST_STEPS {
        let factor = problem.factor(&curvatures);
        let mut step = Vec::from_iter(gradient.iter().map(|slope| -slope));
        memory.apply(&mut step, |vector| factor.solve(vector));
        let change = problem.relative_change(&now.at, &step);
        let slope = dot(&gradient, &step);
        let rounding = 1e-14 * (1.0 + now.value.abs());
        // Differencing leaves the gradient ten digits, so a step may never become negligible.
        if change <= NEGLIGIBLE_CHANGE || slope.abs() < 1e-6 * rounding {
            return Some(now);
        }
        let trial = |halvings: i32| {
            let (length, mut beta) =
                (0.5_f64.powi(halvings) / change.max(1.0), now.at.beta.clone());
            add_scaled(&mut beta, length, &step);
            let next = Penalised::new(problem, beta);
            let falls = next.value <= now.value + 1e-4 * length * slope + rounding;
            (falls && next.value.is_finite()).then_some((length, next))
        };
        let Some((length, next)) = (0..60).find_map(trial).filter(|_| steps + 1 < MOST_STEPS)
        else {
            return (slope.abs() < STALLED).then_some(now);
        };
        let earlier = gradient;
        (gradient, curvatures) = next.derivatives(problem);
        step.iter_mut().for_each(|step| *step *= length);
        memory.record(step, gradient.iter().zip(earlier).map(|(new, old)| new - old).collect());
        now = next;
    }
    None
}
