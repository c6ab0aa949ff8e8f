//! Tracing one path on some rows.

use std::borrow::Cow;

use optim::{
    Coefficients, Lars, Level, Objective, Path, PenaltyWeights, Point, RowSpace, Sample, Stop,
};

use crate::context::{Context, Training};
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::note::Note;
use crate::output::PathPoint;
use crate::spec::{Families, Feature, Penalty, Sampling, Solver, Support};

pub(crate) const LARS_SUPPORT: Support = Support {
    name: "the LARS solver",
    families: Families::Gaussian,
    features: &[
        Feature::Lars,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::Lambda,
        Feature::Pivot,
        Feature::Tuning,
    ],
    instead: "use --solver descent",
};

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
    pub context: &'a Context<'a>,
    pub likelihood: &'a dyn Likelihood,
    pub penalty: Penalty,
    pub solver: Solver,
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
    pub stopped: Option<Stop>,
    pub notes: Vec<Note>,
}

impl Grid {
    /// The grid that was given, or else the default, as in glmnet. Levels without a ball get `radius`.
    pub fn planned(context: &Context, radius: f64) -> Self {
        if context.plan.grid.is_empty() {
            return Self::falling(context, radius);
        }
        let bounded = |level: &Level| {
            if level.radius.is_finite() { *level } else { Level { radius, ..*level } }
        };
        let mut levels = Vec::from_iter(context.plan.grid.iter().map(bounded));
        levels.sort_by(|a, b| b.lambda.total_cmp(&a.lambda).then(a.radius.total_cmp(&b.radius)));
        Self::Given(levels)
    }

    fn falling(context: &Context, radius: f64) -> Self {
        let is_wide = context.sample.size() < context.columns(&context.whole()).len();
        Self::Falling { ratio: if is_wide { 1e-2 } else { 1e-4 }, radius }
    }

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

impl<'a> Recipe<'a> {
    /// The path that the options describe.
    pub fn planned(context: &'a Context, likelihood: &'a dyn Likelihood) -> Self {
        Self {
            context,
            likelihood,
            penalty: context.plan.options.penalty,
            solver: if context.frame.groups.is_empty() {
                context.plan.options.solver
            } else {
                Solver::Descent
            },
            factors: Cow::Borrowed(&context.factors),
            grid: Grid::planned(context, f64::INFINITY),
            start: None,
            largest: usize::MAX,
        }
    }

    /// The lasso over the default grid, whatever the options say.
    pub fn lasso(context: &'a Context, likelihood: &'a dyn Likelihood) -> Self {
        let grid = Grid::falling(context, f64::INFINITY);
        Self {
            penalty: Penalty::Lasso,
            solver: Solver::Descent,
            grid,
            ..Self::planned(context, likelihood)
        }
    }

    /// The grid on these rows, made explicit so that folds can share it.
    pub fn fixed_grid(&self, training: &Training) -> Result<Grid> {
        let mut grid = self.grid.clone();
        if let Grid::Falling { .. } = grid {
            self.likelihood.with_objective(
                training,
                &self.factors,
                &mut |sample, objective, weights| {
                    grid =
                        Grid::Given(
                            self.with_path(sample, objective, weights, |_, levels| Ok(levels))?,
                        );
                    Ok(())
                },
            )?;
        }
        Ok(grid)
    }

    /// Traces the path on all rows, with its own count of progress.
    pub fn trace_whole(&self) -> Result<Trace> {
        self.context.tally.expect(self.grid.len());
        self.trace(&self.context.whole())
    }

    pub fn trace(&self, training: &Training) -> Result<Trace> {
        self.trace_while(training, |_| true)
    }

    /// Traces the path for as long as its latest point passes a test.
    pub fn trace_while(
        &self,
        training: &Training,
        mut goes_on: impl FnMut(&PathPoint) -> bool,
    ) -> Result<Trace> {
        let mut trace = Trace::default();
        self.likelihood.with_objective(
            training,
            &self.factors,
            &mut |sample, objective, weights| {
                // Returns whether the path should go on.
                let mut record = |point: Point| {
                    let Point { level, kkt, .. } = point;
                    let coefficients = point.coefficients(sample);
                    let size = self.context.size(&coefficients);
                    let solved = (!point.nuisance.is_empty()).then(|| Box::new(point));
                    let point =
                        PathPoint { level, coefficients, kkt, cv: None, criterion: None, solved };
                    goes_on(trace.points.push_mut(point)) && size <= self.largest
                };
                trace.stopped = match self.solver {
                    Solver::Lars => {
                        self.exact_points(objective, weights)?.into_iter().all(record);
                        None
                    }
                    Solver::Descent if let Some(space) = self.row_space(sample, weights) => {
                        let Context { plan, tally, .. } = self.context;
                        let levels =
                            self.with_path(sample, objective, weights, |_, levels| Ok(levels))?;
                        let ridge = plan.penalty(self.penalty, sample)?;
                        let (points, stopped) =
                            space.trace(plan.loss, &*ridge, &levels, plan.options.tolerance);
                        tally.advance(levels.len())?;
                        points.into_iter().all(record).then_some(stopped).flatten()
                    }
                    Solver::Descent => {
                        self.with_path(sample, objective, weights, |path, levels| {
                            self.descend(sample, path, levels, &mut record)
                        })?
                    }
                };
                Ok(())
            },
        )?;
        match (trace.stopped, trace.points.len()) {
            (Some(stop), 0) => return Err(stop.into()),
            (Some(why), points) => trace.notes.push(Note::PathEnded { points, why }),
            (None, _) => {}
        }
        Ok(trace)
    }

    /// The span of the rows, if this is a ridge path that is quicker there.
    fn row_space<'s>(&self, sample: &'s Sample, weights: &PenaltyWeights) -> Option<RowSpace<'s>> {
        let plan = self.context.plan;
        let is_ridge = plan.penalty(self.penalty, sample).ok()?.l1_share() == 0.0
            && self
                .grid
                .given()
                .iter()
                .all(|level| level.lambda > 0.0 && level.radius.is_infinite());
        let is_path = self.grid.len() > 1 && self.start.is_none();
        (is_ridge && is_path && plan.sampling == Sampling::Independent)
            .then(|| RowSpace::new(sample, weights))?
    }

    /// Fits the unpenalised columns, and hands the path and its levels to `walk`.
    fn with_path<T>(
        &self,
        sample: &Sample,
        objective: &mut dyn Objective,
        weights: &PenaltyWeights,
        walk: impl FnOnce(Path, Vec<Level>) -> Result<T>,
    ) -> Result<T> {
        let plan = self.context.plan;
        let penalty = plan.penalty(self.penalty, sample)?;
        // Where no column is related to the response at all, any small λ gives the null model.
        let least = 1e-9 * objective.unit();
        let path = Path::new(objective, &*penalty, weights, plan.options.tolerance)?;
        let lambda_max = Some(path.lambda_max()).filter(|lambda| *lambda > 0.0).unwrap_or(least);
        walk(path, self.grid.levels(lambda_max))
    }

    /// Solves at each level in turn, and returns why it could not go on, if it could not.
    fn descend(
        &self,
        sample: &Sample,
        mut path: Path,
        levels: Vec<Level>,
        mut record: impl FnMut(Point) -> bool,
    ) -> Result<Option<Stop>> {
        let (start, tally) = (self.start.map(|start| sample.rescale(start)), &self.context.tally);
        for (done, &level) in levels.iter().enumerate() {
            let point = match &start {
                Some((columns, beta)) => path.advance_from(level, columns, beta),
                None => path.advance(level),
            };
            match point.map(&mut record) {
                Ok(true) => tally.advance(1)?,
                ended => return tally.advance(levels.len() - done).map(|()| ended.err()),
            }
        }
        Ok(None)
    }

    /// The exact path at the given levels, or else all its knots.
    fn exact_points(
        &self,
        objective: &mut dyn Objective,
        weights: &PenaltyWeights,
    ) -> Result<Vec<Point>> {
        let (levels, tally) = (self.grid.given(), &self.context.tally);
        let end = levels.last().map_or(0.0, |level| level.lambda);
        let knots = Lars::Lasso.trace_while(objective, weights, end, || tally.advance(0).is_ok());
        tally.advance(self.grid.len())?;
        if levels.is_empty() {
            return Ok(knots.into_points());
        }
        Ok(levels.iter().map_while(|level| knots.at(level.lambda)).collect())
    }
}
