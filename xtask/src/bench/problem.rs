//! A case made concrete: its data, and the grids and folds that all entrants share.

use anyhow::{Result, ensure};
use undilute::{Coefficients, Family, Penalty, prox};

use super::case::{Case, Source};
use super::check::Checker;
use super::data::{Dataset, mean_and_sd};
use super::simulate;

const GRID_POINTS: usize = 100;
/// The last λ, as a share of the first.
const GRID_DEPTH: f64 = 0.01;
/// The same for groups of columns: grpreg's default on wide data, where it stops at saturation.
const GROUP_GRID_DEPTH: f64 = 0.05;
const FOLDS: usize = 10;

/// The elastic net's share of lasso.
const ELASTIC_NET_SHARE: f64 = 0.5;
/// The adaptive lasso's exponents.
pub const GAMMAS: [f64; 3] = [0.5, 1.0, 2.0];

/// What is computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// A path on the shared grid.
    Path,
    /// That path, cross-validated on the shared folds.
    CrossValidation,
    /// Undilute's corrected path of radii. Peers fit their uncorrected path.
    CorrectedPath,
    /// What each side does when it is given no settings.
    DefaultFit,
    /// The cross-validated lasso on its own grid.
    DefaultLasso,
    /// An unpenalised fit with standard errors, on every row of data with blanks.
    IncompleteFit,
    /// Every knot of the lasso.
    Knots,
    /// The adaptive lasso's cross-validated search over γ and λ.
    AdaptiveSearch,
    /// The distance correlation of each column with the response.
    Screening,
    /// A random-intercept lasso path.
    MixedPath,
    /// An unpenalised random-intercept model.
    MixedFit,
    /// An unpenalised fit with standard errors, and with a random intercept if there are subjects.
    Unpenalised,
}

pub struct Problem<'a> {
    pub case: &'a Case,
    pub data: Dataset,
    /// Empty for a task that has no shared grid.
    pub lambdas: Vec<f64>,
    /// Each row's fold, from 0.
    pub folds: Vec<f64>,
}

/// Evenly in log λ, from `first` down to `depth` times that.
pub fn falling_grid(first: f64, depth: f64) -> Vec<f64> {
    let share = |point: usize| depth.powf(point as f64 / (GRID_POINTS - 1) as f64);
    (0..GRID_POINTS).map(|point| first * share(point)).collect()
}

impl<'a> Problem<'a> {
    pub fn new(case: &'a Case) -> Result<Self> {
        let data = match &case.source {
            Source::Simulated(simulation) => simulation.draw(&case.family)?,
            &Source::Incomplete(kind, rows) => simulate::incomplete(kind, rows),
            Source::Given(data) => data.clone(),
        };
        let folds = (0..data.y.len()).map(|row| (row % FOLDS) as f64).collect();
        let mut problem = Self { case, data, lambdas: Vec::new(), folds };
        if matches!(case.task, Task::Path | Task::CrossValidation | Task::CorrectedPath) {
            let first = problem.checker(&prox::Lasso).lambda_max() / problem.l1_share();
            let depth = if case.group_size > 1 { GROUP_GRID_DEPTH } else { GRID_DEPTH };
            problem.lambdas = falling_grid(first, depth);
        }
        Ok(problem)
    }

    /// The problem with this share of its covariates' values blank.
    pub fn with_blanks(&self, share: f64) -> Result<Self> {
        let data = simulate::with_blanks(&self.data, share)?;
        Ok(Self { case: self.case, data, lambdas: self.lambdas.clone(), folds: self.folds.clone() })
    }

    pub fn l1_share(&self) -> f64 {
        if self.case.penalty == Penalty::ElasticNet { ELASTIC_NET_SHARE } else { 1.0 }
    }

    /// SCAD's or MCP's, at the value that its authors recommend.
    pub fn concavity(&self) -> f64 {
        if self.case.penalty == Penalty::Scad { 3.7 } else { 3.0 }
    }

    /// How good a path on the shared grid is, in a few words.
    pub fn judge(&self, path: &[Coefficients]) -> Result<String> {
        let (reached, asked) = (path.len(), self.lambdas.len());
        ensure!(reached == asked, "the path has {reached} of its {asked} points");
        let penalty: Box<dyn prox::Penalty> = match self.case.penalty {
            Penalty::Scad => Box::new(prox::Scad::new(self.concavity())?),
            Penalty::Mcp => Box::new(prox::Mcp::new(self.concavity())?),
            _ => {
                let gaussian = matches!(self.case.family, Family::Gaussian);
                let unit = if gaussian { mean_and_sd(&self.data.y).1 } else { 1.0 };
                Box::new(prox::ElasticNet::new(self.l1_share())?.in_units_of(unit)?)
            }
        };
        let checker = self.checker(&*penalty);
        let violation = checker.violation(&self.lambdas, path);
        Ok(if penalty.is_convex() {
            format!("{violation:.0e}")
        } else {
            format!("{violation:.0e}; {:.5}", checker.mean_objective(&self.lambdas, path))
        })
    }

    fn checker<'s>(&'s self, penalty: &'s dyn prox::Penalty) -> Checker<'s> {
        let checker = Checker::new(&self.data, self.case.family.likelihood(), penalty);
        checker.with_ties(self.case.ties).with_groups_of(self.case.group_size)
    }

    /// Formats the one number by which the answers to a task without a grid are compared.
    pub fn describe(&self, figure: f64) -> String {
        let decimals = match self.case.task {
            Task::Screening => 9,
            Task::Unpenalised => 6,
            Task::AdaptiveSearch | Task::MixedFit | Task::IncompleteFit => 3,
            _ => 0,
        };
        format!("{figure:.decimals$}")
    }
}
