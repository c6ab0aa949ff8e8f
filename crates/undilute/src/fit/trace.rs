//! Tracing one path on some rows.

use std::borrow::Cow;

use glm_loss::Loss;
use optim::{Coefficients, Glm, Lars, Level, Mixed, Objective, Path, PenaltyWeights, Point, Stop};

use super::mixed;
use super::problem::{Problem, Training};
use crate::{PathPoint, Penalty, Result, Solver};

const DEFAULT_POINTS: usize = 100;

/// Where to solve.
#[derive(Debug, Clone)]
pub(crate) enum Grid {
    /// From the most regularised level to the least.
    Given(Vec<Level>),
    /// Evenly in log λ from λmax down to `ratio` times that, within a ball.
    Falling { ratio: f64, radius: f64 },
}

/// One kind of path.
#[derive(Clone)]
pub(crate) struct Recipe<'a> {
    pub loss: &'a dyn Loss,
    pub penalty: Penalty,
    pub solver: Solver,
    pub corrected: bool,
    pub factors: Cow<'a, [f64]>,
    pub grid: Grid,
    /// Where the search for every point begins, if not at the point before.
    pub start: Option<&'a Coefficients>,
    /// The path ends once it has more penalised columns than this.
    pub largest: usize,
}

/// A path, as far as it got.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trace {
    pub points: Vec<PathPoint>,
    /// For a mixed model, each point as the solver gave it, with its variances.
    pub solved: Vec<Point>,
    pub stopped: Option<Stop>,
}

impl Grid {
    fn levels(&self, lambda_max: f64) -> Vec<Level> {
        let &Self::Falling { ratio, radius } = self else { return self.given().to_vec() };
        let share = |point: usize| ratio.powf(point as f64 / (DEFAULT_POINTS - 1) as f64);
        (0..DEFAULT_POINTS)
            .map(|point| Level { lambda: lambda_max * share(point), radius })
            .collect()
    }

    fn given(&self) -> &[Level] {
        if let Self::Given(levels) = self { levels } else { &[] }
    }

    /// The radius of the largest ball.
    pub fn widest(&self) -> f64 {
        match self {
            Self::Given(levels) => {
                levels.iter().fold(0.0, |widest, level| level.radius.max(widest))
            }
            Self::Falling { radius, .. } => *radius,
        }
    }

    pub fn len(&self) -> usize {
        if let Self::Given(levels) = self { levels.len() } else { DEFAULT_POINTS }
    }
}

impl<'a> Problem<'a> {
    /// The ordinary lasso on the likelihood, over the default grid.
    pub fn plain_lasso(&self) -> Recipe<'_> {
        Recipe {
            loss: self.plan.family.likelihood(),
            penalty: Penalty::Lasso,
            solver: Solver::Descent,
            corrected: false,
            factors: Cow::Borrowed(&self.factors),
            grid: Grid::Falling { ratio: self.default_ratio(), radius: f64::INFINITY },
            start: None,
            largest: usize::MAX,
        }
    }

    /// How far down the default grid goes, as in glmnet.
    pub fn default_ratio(&self) -> f64 {
        if self.sample.size() < self.columns(&self.whole()).len() { 1e-2 } else { 1e-4 }
    }

    pub fn penalty_weights(&self, training: &Training, factors: &[f64]) -> Result<PenaltyWeights> {
        let factors = self.usable(training, factors);
        Ok(PenaltyWeights::new(&training.sample, &factors, self.plan.options.standardize)?)
    }

    fn objective<'o>(
        &'o self,
        training: &'o Training,
        recipe: &Recipe<'o>,
    ) -> Result<Box<dyn Objective + 'o>> {
        let error = training.error.as_deref().filter(|_| recipe.corrected);
        Ok(match error.is_none().then(|| self.gram(training)).flatten() {
            Some(gram) => Box::new(gram.clone()),
            None => Box::new(Glm::new(&training.sample, recipe.loss, error)?),
        })
    }

    /// Fits the unpenalised columns, and hands the path and its levels to `walk`.
    fn with_path<T>(
        &self,
        training: &Training,
        recipe: &Recipe,
        walk: impl FnOnce(Path, Vec<Level>) -> Result<T>,
    ) -> Result<T> {
        let weights = self.penalty_weights(training, &recipe.factors)?;
        let explain = |error| self.explain(error);
        let of_fold = match training.held_out[..] {
            [] => None,
            _ => mixed::model(self.data, &training.sample, self.products.as_ref())
                .map_err(explain)?,
        };
        let mut objective = match of_fold.as_ref().or(self.mixed.as_ref()) {
            Some(model) => {
                Box::new(Mixed::new(model, &weights, self.criterion()).map_err(explain)?)
            }
            None => self.objective(training, recipe)?,
        };
        let penalty = self.plan.penalty(recipe.penalty, &training.sample)?;
        // Where no column is related to the response at all, any small λ gives the null model.
        let least = 1e-9 * objective.unit();
        let path = Path::new(&mut *objective, &*penalty, &weights, self.plan.options.tolerance)?;
        let lambda_max = Some(path.lambda_max()).filter(|lambda| *lambda > 0.0).unwrap_or(least);
        walk(path, recipe.grid.levels(lambda_max))
    }

    /// The recipe's grid on these rows, made explicit so that folds can share it.
    pub fn fixed_grid(&self, training: &Training, recipe: &Recipe) -> Result<Grid> {
        match recipe.grid {
            Grid::Given(_) => Ok(recipe.grid.clone()),
            Grid::Falling { .. } => {
                self.with_path(training, recipe, |_, levels| Ok(Grid::Given(levels)))
            }
        }
    }

    /// Traces the path on all rows, with its own count of progress.
    pub fn trace_whole(&self, recipe: &Recipe) -> Result<Trace> {
        self.tally.expect(recipe.grid.len());
        self.trace(&self.whole(), recipe)
    }

    pub fn trace(&self, training: &Training, recipe: &Recipe) -> Result<Trace> {
        let mut trace = Trace::default();
        let mut record = |point: Point| {
            let Point { level, kkt, .. } = point;
            let coefficients = training.sample.unscale(&point.columns, &point.beta);
            let size = self.size(&coefficients);
            trace.points.push(PathPoint { level, coefficients, kkt, cv: None, criterion: None });
            trace.solved.extend(Some(point).filter(|point| !point.nuisance.is_empty()));
            size <= recipe.largest
        };
        let mut done = 0;
        let stopped = if recipe.solver == Solver::Lars {
            self.exact_points(training, recipe)?.into_iter().all(&mut record);
            None
        } else {
            self.with_path(training, recipe, |mut path, levels| {
                let start = recipe.start.map(|start| training.sample.rescale(start));
                for level in levels {
                    let point = match &start {
                        Some((columns, beta)) => path.advance_from(level, columns, beta),
                        None => path.advance(level),
                    };
                    match point.map(&mut record) {
                        Ok(true) => self.tally.advance(1)?,
                        ended => return Ok(ended.err()),
                    }
                    done += 1;
                }
                Ok(None)
            })?
        };
        self.tally.advance(recipe.grid.len() - done)?;
        match stopped {
            Some(stop) if trace.points.is_empty() => Err(stop.into()),
            _ => Ok(Trace { stopped, ..trace }),
        }
    }

    /// The exact path at the given levels, or else all its knots.
    fn exact_points(&self, training: &Training, recipe: &Recipe) -> Result<Vec<Point>> {
        let (mut objective, levels) = (self.objective(training, recipe)?, recipe.grid.given());
        let weights = self.penalty_weights(training, &recipe.factors)?;
        let end = levels.last().map_or(0.0, |level| level.lambda);
        let knots = Lars::Lasso
            .trace_while(&mut *objective, &weights, end, || self.tally.advance(0).is_ok());
        self.tally.advance(0)?;
        if levels.is_empty() {
            return Ok(knots.into_points());
        }
        Ok(levels.iter().map_while(|level| knots.at(level.lambda)).collect())
    }
}
