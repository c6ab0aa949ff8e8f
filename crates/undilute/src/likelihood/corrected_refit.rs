//! The corrected fit of a chosen set, with as weak a ridge as the data allow.

use optim::{Equations, ErrorCovariance};

use super::Estimates;
use super::naive::{NaiveFit, Refitter, without};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::measure::{least_reliable_contrast, reliability};
use crate::output::Correction;

/// A contrast among columns with a reliability below this cannot be estimated at all.
const HOPELESS: f64 = 0.02;
/// Below this it can, but the reader is warned.
pub(super) const DOUBTFUL: f64 = 0.15;

/// The ridge, in units of the precision of a normal prior as wide as the coefficients themselves.
const RIDGE: f64 = 2.0;

/// A set with its corrected coefficients.
pub(crate) struct CorrectedFit<'a> {
    context: &'a Context<'a>,
    pub naive: NaiveFit,
    /// Against the mean score.
    ridge: f64,
    pub beta: Vec<f64>,
    pub standard_errors: Vec<f64>,
    /// The mean share by which the ridge shrinks the penalised coefficients.
    shrinkage: f64,
}

impl<'a> CorrectedFit<'a> {
    /// The corrected fit of the naive fit's set, if it has one.
    ///
    /// The ridge fades as the coefficients become well determined, and is raised only as far as it
    /// takes to give the equations a root.
    pub fn new(context: &'a Context, naive: NaiveFit) -> Option<Self> {
        let (sample, error) = (context.sample, error(context));
        let penalised =
            naive.set.iter().zip(&naive.beta).filter(|term| context.is_penalised(*term.0));
        let squares = Vec::from_iter(
            penalised.map(|(&j, beta)| (beta / reliability(error, sample, j)).powi(2)),
        );
        let variance = Some(squares.iter().sum::<f64>() / squares.len() as f64)
            .filter(|mean| *mean > 0.0)
            .unwrap_or(1.0);
        let weakest = RIDGE * naive.dispersion / (sample.size() as f64 * variance);
        [weakest, 2.0 * weakest, 4.0 * weakest].into_iter().find_map(|ridge| {
            let equations = ridged(context, &naive.set, ridge);
            let root =
                equations.solve(context.plan.score(), Some(error), Some(&naive.beta)).ok()?;
            let covariance = root.sandwich(&root.contributions());
            let standard_errors =
                (0..naive.set.len()).map(|k| covariance[(k, k)].max(0.0).sqrt()).collect();
            let penalised = (0..naive.set.len()).filter(|&k| context.is_penalised(naive.set[k]));
            let shrinkages = penalised.map(|k| ridge * root.inverse_jacobian()[(k, k)]);
            Some(Self {
                shrinkage: shrinkages.sum::<f64>() / squares.len() as f64,
                context,
                naive: naive.clone(),
                ridge,
                beta: root.beta().to_vec(),
                standard_errors,
            })
        })
    }

    /// Whether the error leaves enough signal to tell all these columns apart.
    pub fn can_separate(context: &Context, set: &[usize]) -> bool {
        least_reliable_contrast(&Equations::new(context.sample, set), error(context)).0 >= DOUBTFUL
    }

    /// The Wald statistic of the column at `place`.
    pub fn z(&self, place: usize) -> f64 {
        self.beta[place] / self.standard_errors[place]
    }

    /// Like [`new`](Self::new), but gives up the weakest of any columns that the error leaves too
    /// little signal to separate, and adds them all to `inseparable`.
    pub fn settle(
        context: &'a Context,
        refitter: &mut Refitter,
        mut naive: NaiveFit,
        inseparable: &mut Vec<usize>,
    ) -> Result<Self> {
        loop {
            let (signal, involved) = least_reliable_contrast(
                &Equations::new(context.sample, &naive.set),
                error(context),
            );
            let fit = (signal > HOPELESS).then(|| Self::new(context, naive.clone())).flatten();
            if signal < DOUBTFUL || fit.is_none() {
                inseparable.extend(&involved);
                inseparable.sort_unstable();
                inseparable.dedup();
            }
            if let Some(fit) = fit {
                return Ok(fit);
            }
            let removable = involved.iter().filter(|&&column| context.is_penalised(column));
            let smaller = removable.filter_map(|&gone| refitter.fit(&without(&naive.set, gone)));
            naive = (smaller.min_by(|a, b| a.loss.total_cmp(&b.loss)))
                .ok_or_else(|| Error::TooLittleSignal { columns: context.named(involved) })?;
        }
    }

    /// The corrected score tests of columns that are not in the set.
    pub fn score_tests(&self, others: &[usize]) -> Vec<f64> {
        let equations = ridged(self.context, &[others, &self.naive.set].concat(), self.ridge);
        equations.score_tests(
            self.context.plan.score(),
            Some(error(self.context)),
            others.len(),
            &self.beta,
        )
    }

    /// These coefficients, and beside them the naive ones under the same ridge.
    pub fn into_estimates(self, unseparated: Vec<usize>) -> Estimates {
        let (context, sample) = (self.context, self.context.sample);
        let equations = ridged(context, &self.naive.set, self.ridge);
        let naive = equations.solve(context.plan.score(), None, Some(&self.naive.beta));
        let shrinks = self.naive.set.iter().any(|&column| context.is_penalised(column));
        let correction = Correction {
            naive: naive.ok().map(|root| root.coefficients()),
            ridge: shrinks.then_some(self.ridge * sample.size() as f64),
            shrinkage: shrinks.then_some(self.shrinkage),
            unseparated,
            ..Correction::default()
        };
        let coefficients = sample.unscale(equations.columns(), &self.beta);
        Estimates { correction: Some(correction), ..Estimates::of(coefficients) }
    }
}

fn error<'a>(context: &'a Context) -> &'a ErrorCovariance {
    &context.noise.as_ref().expect("only a noisy fit is corrected").whole
}

fn ridged<'a>(context: &'a Context, set: &[usize], ridge: f64) -> Equations<'a> {
    Equations::new(context.sample, set)
        .with_ridge(|column| if context.is_penalised(column) { ridge } else { 0.0 })
}
