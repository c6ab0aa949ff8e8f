//! Least angle regression: the exact, piecewise-linear path of a least-squares problem.

use crate::cholesky::Cholesky;
use crate::objective::{columns_above, largest_gradient};
use crate::{Coefficients, Level, Objective, PenaltyWeights, Point};

/// A column with less than this share of its square outside the active span cannot join it.
const DEPENDENT: f64 = 1e-10;
/// Events closer than this share of λ are simultaneous.
const TIE: f64 = 1e-11;
/// Columns whose gradient is above this share of λ are followed step by step.
const WATCHED: f64 = 0.9;

/// Which path to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lars {
    /// The lasso: a coefficient that reaches zero leaves.
    Lasso,
    /// Plain least angle regression, which no column ever leaves.
    LeastAngle,
}

/// The points at which an exact path bends, by falling λ. It is straight in between.
///
/// ```
/// use glm_loss::Gaussian;
/// use optim::{Design, Glm, Lars, PenaltyWeights, Rows, Sample};
///
/// let design = Design::from_column_major(&[-1.0, 1.0], 2)?;
/// let sample = Sample::new(&design, Rows { response: &[0.0, 4.0], ..Rows::default() }, true)?;
/// let mut objective = Glm::new(&sample, &Gaussian, None)?;
/// let knots = Lars::Lasso.trace(&mut objective, &PenaltyWeights::equal(&sample), 0.0);
/// let point = knots.at(0.5).expect("the path reaches zero");
/// assert!((sample.unscale(&point.columns, &point.beta).terms[0].1 - 1.5).abs() < 1e-12);
/// # Ok::<(), optim::InputError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Knots {
    points: Vec<Point>,
}

impl Knots {
    /// The knots, and the point at which the path was asked to end.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The same, owned.
    pub fn into_points(self) -> Vec<Point> {
        self.points
    }

    /// The solution at `lambda`, or `None` if that is past the end.
    pub fn at(&self, lambda: f64) -> Option<Point> {
        let index = self.points.partition_point(|point| point.level.lambda > lambda);
        let (below, above) = (self.points.get(index)?, &self.points[index.saturating_sub(1)]);
        let (low, high) = (below.level.lambda, above.level.lambda);
        let share = if high > low { (lambda - low) / (high - low) } else { 0.0 };
        let mut terms = std::collections::BTreeMap::new();
        for (point, share) in [(below, 1.0 - share), (above, share)] {
            for (&column, beta) in point.columns.iter().zip(&point.beta) {
                *terms.entry(column).or_insert(0.0) += share * beta;
            }
        }
        let (columns, beta) = terms.into_iter().filter(|term| term.1 != 0.0).unzip();
        // Between knots the loss is linear in λ².
        let rise = share * (lambda + low) / (high + low).max(f64::MIN_POSITIVE);
        let (loss, kkt) = (below.loss + rise * (above.loss - below.loss), below.kkt.max(above.kkt));
        Some(Point {
            level: Level::lambda(lambda),
            columns,
            beta,
            loss,
            multiplier: 0.0,
            kkt,
            nuisance: Vec::new(),
            unseen: Coefficients::default(),
        })
    }
}

impl Lars {
    /// Follows a quadratic objective from the largest λ that matters down to `least_lambda`.
    ///
    /// # Panics
    /// If the objective is not quadratic.
    pub fn trace(
        self,
        objective: &mut dyn Objective,
        weights: &PenaltyWeights,
        least_lambda: f64,
    ) -> Knots {
        self.trace_while(objective, weights, least_lambda, || true)
    }

    /// Like [`trace`](Self::trace), but ends at the last knot reached once `go_on` returns false.
    pub fn trace_while(
        self,
        objective: &mut dyn Objective,
        weights: &PenaltyWeights,
        least_lambda: f64,
        go_on: impl Fn() -> bool,
    ) -> Knots {
        assert_eq!(objective.shape(), crate::Shape::Quadratic, "LARS needs least squares");
        let mut state = Homotopy::start(objective, weights);
        let mut points = vec![state.point()];
        // Below this the gradient is rounding error, and the path runs straight to its end.
        let negligible = 1e-11 * state.lambda;
        let mut stalled = 0;
        while state.lambda > least_lambda && stalled <= 100 + 10 * state.watched.len() && go_on() {
            let before = state.lambda;
            let event = state.advance(self, least_lambda, negligible);
            stalled = if state.lambda < before { 0 } else { stalled + 1 };
            if let Some(Event::Leave(place)) = event {
                state.beta[place] = 0.0;
            }
            if event.is_some() || state.lambda <= least_lambda {
                points.pop_if(|last| last.level.lambda - state.lambda <= TIE * state.lambda);
                points.push(state.point());
            }
            event.into_iter().for_each(|event| state.apply(event));
        }
        Knots { points }
    }
}

#[derive(Debug, Clone, Copy)]
enum Event {
    /// The watched column at this position joins.
    Join(usize),
    /// The active column in this place leaves.
    Leave(usize),
}

struct Watched {
    column: usize,
    gradient: f64,
    /// Whether it lies in the span of the active columns.
    dependent: bool,
}

struct Homotopy<'a> {
    objective: &'a mut dyn Objective,
    weights: &'a PenaltyWeights,
    /// Each column's weight if it is neither active nor watched, else infinity.
    outside: Vec<f64>,
    watched: Vec<Watched>,
    factor: Cholesky,
    active: Vec<usize>,
    beta: Vec<f64>,
    /// Each active column's weight, with the sign of its coefficient.
    signed_weights: Vec<f64>,
    lambda: f64,
    loss: f64,
    /// How far, as a share of λ, to look ahead for the next knot.
    reach: f64,
    /// By how much rounding has moved an active column's gradient off its bound.
    drift: f64,
}

impl<'a> Homotopy<'a> {
    /// Fits the unpenalised columns, and finds the λ at which the first other one joins.
    fn start(objective: &'a mut dyn Objective, weights: &'a PenaltyWeights) -> Self {
        let mut state = Self {
            objective,
            weights,
            outside: weights.l1_weights(),
            watched: Vec::new(),
            factor: Cholesky::default(),
            active: Vec::new(),
            beta: Vec::new(),
            signed_weights: Vec::new(),
            lambda: 0.0,
            loss: 0.0,
            reach: 0.05,
            drift: 0.0,
        };
        for column in (0..weights.len()).filter(|&column| weights.l1_weight(column) == 0.0) {
            state.outside[column] = f64::INFINITY;
            state.join(column, 0.0);
        }
        state.objective.move_to(&[], &[]);
        state.objective.gradient(&state.active, &mut state.beta);
        state.factor.solve(&mut state.beta);
        state.beta.iter_mut().for_each(|beta| *beta = -*beta);
        state.loss = state.objective.move_to(&state.active, &state.beta);
        state.lambda = largest_gradient(state.objective, &state.outside).0;
        state
    }

    fn join(&mut self, column: usize, signed_weight: f64) -> bool {
        self.active.push(column);
        let mut products = vec![0.0; self.active.len()];
        self.objective.hessian(&self.active, &[column], &mut products);
        let mut border = self.factor.border(&products, 1);
        if border.schur[0] < DEPENDENT {
            self.active.pop();
            return false;
        }
        self.factor.push(&mut border, 0, 0.0);
        self.beta.push(0.0);
        self.signed_weights.push(signed_weight);
        true
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Join(position) => {
                let Watched { column, gradient, .. } = self.watched[position];
                if self.join(column, self.weights.l1_weight(column).copysign(-gradient)) {
                    self.watched.swap_remove(position);
                } else {
                    self.watched[position].dependent = true;
                }
            }
            Event::Leave(place) => {
                self.factor.remove(place);
                self.beta.remove(place);
                let (column, gradient) =
                    (self.active.remove(place), -self.lambda * self.signed_weights.remove(place));
                self.watched.iter_mut().for_each(|watched| watched.dependent = false);
                self.watched.push(Watched { column, gradient, dependent: false });
            }
        }
    }

    /// Moves along the current segment to its next event, or as far as it looked.
    ///
    /// Gradients are linear along a segment, so a column that is within bounds at both ends of
    /// the stretch looked at is within them all along, and need not be followed.
    fn advance(&mut self, variant: Lars, least_lambda: f64, negligible: f64) -> Option<Event> {
        let mut direction = self.signed_weights.clone();
        self.factor.solve(&mut direction);
        let end = match self.lambda * (1.0 - self.reach) {
            end if end > negligible => end.max(least_lambda),
            _ => least_lambda,
        };
        let (span, start_loss) = (self.lambda - end, self.loss);
        let ahead = Vec::from_iter(self.beta.iter().zip(&direction).map(|(b, d)| b + span * d));
        let end_loss = self.objective.move_to(&self.active, &ahead);
        let mut gradient = vec![0.0; self.active.len()];
        self.objective.gradient(&self.active, &mut gradient);
        let errors =
            gradient.iter().zip(&self.signed_weights).map(|(g, weight)| (g + end * weight).abs());
        self.drift = errors.fold(0.0, f64::max);
        let far = self.watch(end, negligible);

        let (mut length, mut first) = (span, None);
        // Taking simultaneous events by least column cannot cycle (Murty's rule).
        let mut consider = |distance: f64, column: usize, event: Event| {
            let distance = if distance <= TIE * self.lambda { 0.0 } else { distance };
            let tied = distance == length && first.is_some_and(|(other, _)| column < other);
            if (distance < length || tied) && self.lambda - distance > negligible {
                (length, first) = (distance, Some((column, event)));
            }
        };
        for (position, (watched, far)) in self.watched.iter().zip(&far).enumerate() {
            let weight = self.weights.l1_weight(watched.column);
            let excess = far.abs() - end * weight;
            if excess > TIE * span * weight && !watched.dependent {
                let margin = (self.lambda * weight - watched.gradient * far.signum()).max(0.0);
                consider(span * margin / (margin + excess), watched.column, Event::Join(position));
            }
        }
        for place in (0..self.active.len()).filter(|_| variant == Lars::Lasso) {
            if direction[place] * self.signed_weights[place] < 0.0 {
                let distance = (self.beta[place] / direction[place]).abs();
                consider(distance, self.active[place], Event::Leave(place));
            }
        }

        let share = length / span;
        self.beta.iter_mut().zip(&direction).for_each(|(beta, slope)| *beta += length * slope);
        for (watched, far) in self.watched.iter_mut().zip(&far) {
            watched.gradient += share * (far - watched.gradient);
        }
        let fall = share * (2.0 * self.lambda - length) / (self.lambda + end);
        self.loss = start_loss + fall * (end_loss - start_loss);
        self.reach = (0.8 * self.reach + 1.2 * length / self.lambda).clamp(1e-3, 0.9);
        self.lambda = if first.is_some() { self.lambda - length } else { end };
        first.map(|(_, event)| event)
    }

    /// The watched columns' gradients at the objective's point, where λ is `end`. If another
    /// column is out of bounds there, the watch list is first drawn up afresh.
    fn watch(&mut self, end: f64, negligible: f64) -> Vec<f64> {
        let missed = !columns_above(self.objective, end.max(negligible), &self.outside).is_empty();
        if missed {
            for watched in self.watched.drain(..) {
                self.outside[watched.column] = self.weights.l1_weight(watched.column);
            }
            let (columns, far): (Vec<usize>, Vec<f64>) =
                columns_above(self.objective, WATCHED * end, &self.outside).into_iter().unzip();
            let mut near = vec![0.0; columns.len()];
            self.objective.move_to(&self.active, &self.beta);
            self.objective.gradient(&columns, &mut near);
            for (column, gradient) in columns.into_iter().zip(near) {
                self.outside[column] = f64::INFINITY;
                self.watched.push(Watched { column, gradient, dependent: false });
            }
            return far;
        }
        let columns = Vec::from_iter(self.watched.iter().map(|watched| watched.column));
        let mut far = vec![0.0; columns.len()];
        self.objective.gradient(&columns, &mut far);
        far
    }

    fn point(&self) -> Point {
        let terms = self.active.iter().copied().zip(self.beta.iter().copied());
        let (columns, beta) = terms.filter(|term| term.1 != 0.0).unzip();
        let kkt = self.drift / self.lambda.max(1e-7 * self.objective.unit());
        Point {
            level: Level::lambda(self.lambda),
            columns,
            beta,
            loss: self.loss,
            multiplier: 0.0,
            kkt,
            nuisance: Vec::new(),
            unseen: Coefficients::default(),
        }
    }
}
