//! The corrected fit of a chosen set, with as weak a ridge as the data allow.

use optim::{Equations, ErrorCovariance};

use super::{NaiveFit, Refitter};
use crate::dilution::weakest_contrast;
use crate::fit::{Findings, Problem};
use crate::noise::reliability;
use crate::tune::position_of_least;
use crate::{Correction, Error, Result};

/// A contrast among columns with a reliability below this cannot be estimated at all.
const HOPELESS: f64 = 0.02;
/// Below this it can, but the reader is warned.
pub(super) const DOUBTFUL: f64 = 0.15;

/// The ridge, in units of the precision of a normal prior as wide as the coefficients themselves.
const RIDGE: f64 = 2.0;

/// A set with its corrected coefficients.
pub(super) struct Corrected<'a> {
    problem: &'a Problem<'a>,
    pub naive: NaiveFit,
    /// Against the mean score.
    ridge: f64,
    pub beta: Vec<f64>,
    pub standard_errors: Vec<f64>,
}

impl<'a> Corrected<'a> {
    /// The corrected fit of the naive fit's set, if it has one.
    ///
    /// The ridge fades as the coefficients become well determined, and is raised only as far as it
    /// takes to give the equations a root.
    pub fn new(problem: &'a Problem, naive: NaiveFit) -> Option<Self> {
        let (sample, error) = (problem.sample, error(problem));
        let penalised =
            naive.set.iter().zip(&naive.beta).filter(|term| problem.is_penalised(*term.0));
        let squares = Vec::from_iter(
            penalised.map(|(&j, beta)| (beta / reliability(error, sample, j)).powi(2)),
        );
        let variance = Some(squares.iter().sum::<f64>() / squares.len() as f64)
            .filter(|mean| *mean > 0.0)
            .unwrap_or(1.0);
        let weakest = RIDGE * naive.dispersion / (sample.size() as f64 * variance);
        [weakest, 2.0 * weakest, 4.0 * weakest].into_iter().find_map(|ridge| {
            let equations = ridged(problem, &naive.set, ridge);
            let root =
                equations.solve(problem.plan.score(), Some(error), Some(&naive.beta)).ok()?;
            let covariance = root.sandwich(&root.contributions());
            let standard_errors =
                (0..naive.set.len()).map(|k| covariance[(k, k)].max(0.0).sqrt()).collect();
            Some(Self {
                problem,
                naive: naive.clone(),
                ridge,
                beta: root.beta().to_vec(),
                standard_errors,
            })
        })
    }

    /// Whether the error leaves enough signal to tell all these columns apart.
    pub fn can_separate(problem: &Problem, set: &[usize]) -> bool {
        weakest_contrast(&Equations::new(problem.sample, set), error(problem)).0 >= DOUBTFUL
    }

    /// The Wald statistic of the column at `place`.
    pub fn z(&self, place: usize) -> f64 {
        self.beta[place] / self.standard_errors[place]
    }

    /// Like [`new`](Self::new), but gives up the weakest of any columns that the error leaves too
    /// little signal to separate, and records them all.
    pub fn settle(
        problem: &'a Problem,
        refitter: &mut Refitter,
        mut naive: NaiveFit,
        record: &mut Correction,
    ) -> Result<Self> {
        loop {
            let (signal, involved) =
                weakest_contrast(&Equations::new(problem.sample, &naive.set), error(problem));
            let fit = (signal > HOPELESS).then(|| Self::new(problem, naive.clone())).flatten();
            if signal < DOUBTFUL || fit.is_none() {
                record.unseparated.extend(&involved);
                record.unseparated.sort_unstable();
                record.unseparated.dedup();
            }
            if let Some(fit) = fit {
                return Ok(fit);
            }
            let removable = involved.iter().filter(|&&column| problem.is_penalised(column));
            let mut smaller = Vec::from_iter(
                removable.filter_map(|&gone| refitter.fit(&super::without(&naive.set, gone))),
            );
            let best = position_of_least(smaller.iter().map(|fit| fit.loss));
            let columns = || problem.data.features.named(involved.iter().copied());
            naive = smaller
                .swap_remove(best.ok_or_else(|| Error::TooLittleSignal { columns: columns() })?);
        }
    }

    /// The corrected score tests of columns that are not in the set.
    pub fn score_tests(&self, others: &[usize]) -> Vec<f64> {
        let equations = ridged(self.problem, &[others, &self.naive.set].concat(), self.ridge);
        equations.score_tests(
            self.problem.plan.score(),
            Some(error(self.problem)),
            others.len(),
            &self.beta,
        )
    }

    /// Reports these coefficients, and beside them the naive ones under the same ridge.
    pub fn report(self, findings: &mut Findings) {
        let (problem, sample) = (self.problem, self.problem.sample);
        let equations = ridged(problem, &self.naive.set, self.ridge);
        let naive = equations.solve(problem.plan.score(), None, Some(&self.naive.beta));
        findings.coefficients = sample.unscale(equations.columns(), &self.beta);
        findings.correction.naive = naive.ok().map(|root| root.coefficients());
        let shrinks = self.naive.set.iter().any(|&column| problem.is_penalised(column));
        findings.correction.ridge = shrinks.then_some(self.ridge * sample.size() as f64);
    }
}

fn error<'a>(problem: &'a Problem) -> &'a ErrorCovariance {
    &problem.noise.as_ref().expect("only a noisy fit is corrected").whole
}

fn ridged<'a>(problem: &'a Problem, set: &[usize], ridge: f64) -> Equations<'a> {
    Equations::new(problem.sample, set)
        .with_ridge(|column| if problem.is_penalised(column) { ridge } else { 0.0 })
}
