//! The corrected fit of a chosen set, with as weak a ridge as the data allow.

use optim::{Equations, ErrorCovariance};

use super::Estimates;
use super::naive::{NaiveFit, Refitter};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::measure::{DOUBTFUL, least_reliable_contrast, reliability};
use crate::output::Correction;

/// A contrast among columns with a reliability below this cannot be estimated at all.
const HOPELESS: f64 = 0.02;
/// The ridge, in units of the precision of a normal prior as wide as the coefficients themselves.
const RIDGE: f64 = 2.0;

/// The corrected fit of the naive fit's set. It names any columns that the error leaves too little
/// signal to separate, and gives up the weakest of them until there is a fit.
pub(super) fn settle(
    context: &Context,
    error: &ErrorCovariance,
    refitter: &mut Refitter,
    mut naive: NaiveFit,
) -> Result<Estimates> {
    let mut inseparable = Vec::new();
    loop {
        let (signal, involved) =
            least_reliable_contrast(&Equations::new(context.sample, &naive.set), error);
        let fit = (signal > HOPELESS).then(|| with_ridge(context, error, &naive)).flatten();
        if signal < DOUBTFUL || fit.is_none() {
            inseparable.extend(&involved);
            inseparable.sort_unstable();
            inseparable.dedup();
        }
        if let Some(mut estimates) = fit {
            estimates.correction.get_or_insert_default().unseparated = inseparable;
            return Ok(estimates);
        }
        let removable = involved.iter().filter(|&&column| context.is_penalised(column));
        let smaller =
            removable.filter_map(|&gone| refitter.fit(&context.without_term(&naive.set, gone)));
        naive = (smaller.min_by(|a, b| a.loss.total_cmp(&b.loss)))
            .ok_or_else(|| Error::TooLittleSignal { columns: context.named(involved) })?;
    }
}

/// The corrected coefficients, and the naive ones under the same ridge. That fades as the
/// coefficients become well determined, and is raised only as far as it takes to give a root.
fn with_ridge(context: &Context, error: &ErrorCovariance, naive: &NaiveFit) -> Option<Estimates> {
    let (sample, score, rows) =
        (context.sample, context.plan.score(), context.frame.observations());
    let penalised =
        Vec::from_iter((0..naive.set.len()).filter(|&k| context.ridge_share(naive.set[k]) == 1.0));
    let mean = |value: &dyn Fn(usize) -> f64| {
        Some(penalised.iter().map(|&k| value(k)).sum::<f64>() / penalised.len() as f64)
            .filter(|mean| *mean > 0.0)
    };
    let square = |k: usize| {
        (naive.beta[k] / reliability(context.frame, error, sample, naive.set[k])).powi(2)
    };
    let weakest = RIDGE * naive.dispersion / (rows * mean(&square).unwrap_or(1.0));
    [weakest, 2.0 * weakest, 4.0 * weakest].into_iter().find_map(|ridge| {
        let equations = Equations::new(sample, &naive.set)
            .with_ridge(|column| ridge * context.ridge_share(column));
        let root = equations.solve(score, Some(error), Some(&naive.beta)).ok()?;
        let correction = Correction {
            naive: equations
                .solve(score, None, Some(&naive.beta))
                .ok()
                .map(|root| root.coefficients()),
            ridge: (!penalised.is_empty()).then_some(ridge * rows),
            shrinkage: mean(&|k| ridge * root.inverse_jacobian()[(k, k)]),
            ..Correction::default()
        };
        Some(Estimates { correction: Some(correction), ..Estimates::of(root.coefficients()) })
    })
}
