//! Wald tests of coefficients that were not chosen from the data.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use optim::Coefficients;

use crate::context::Context;
use crate::output::{Inference, JointTest};
use crate::quantiles::{interval_multiplier, wald_p_value};

/// Adds a p-value for each coefficient, and a joint test for each term of several.
///
/// An interval may be wider than its standard error implies, as under overdispersion. The tests
/// take the same allowance, so that the two never disagree.
pub(crate) fn add_tests(context: &Context, coefficients: &Coefficients, inference: &mut Inference) {
    let Inference { standard_errors, margins: Some(margins), freedom, covariance, .. } =
        &*inference
    else {
        return;
    };
    let of =
        |all: &Coefficients, column: Option<usize>| column.map_or(all.intercept, |j| all.get(j));
    let freedom = |column| freedom.as_ref().map(|all| of(all, column));
    let z = |column: Option<usize>| {
        let shift = if column.is_none() { context.frame.response.shift } else { 0.0 };
        (of(coefficients, column) + shift) * interval_multiplier(freedom(column))
            / of(margins, column)
    };
    let p_value = |column| wald_p_value(z(column).powi(2), 1, freedom(column));
    let fitted = Vec::from_iter(standard_errors.terms.iter().map(|term| term.0));
    let terms = fitted.iter().map(|&j| (j, p_value(Some(j)))).collect();
    let p_values = Coefficients { intercept: p_value(None), terms };

    let frame = context.frame;
    // A main effect beside its interaction is only the effect at the other's reference level.
    let is_marginal = |j: &usize| frame.groups.iter().any(|group| group.brings.contains(j));
    let test = |label: &str, columns: Vec<usize>| {
        let at = Vec::from_iter(columns.iter().filter_map(|j| fitted.binary_search(j).ok()));
        (at.len() > 1 && !covariance.is_empty() && !is_marginal(&columns[0])).then_some(())?;
        let least_freedom = at.iter().filter_map(|&k| freedom(Some(fitted[k]))).reduce(f64::min);
        // With fewer degrees of freedom than coefficients, their covariance is singular.
        least_freedom.is_none_or(|freedom| freedom >= at.len() as f64).then_some(())?;
        let correlation = Mat::from_fn(at.len(), at.len(), |a, b| {
            let (a, b) = (at[a], at[b]);
            covariance[a][b] / (covariance[a][a] * covariance[b][b]).sqrt()
        });
        let scores = Col::from_fn(at.len(), |k| z(Some(fitted[at[k]])));
        let statistic = scores.transpose() * correlation.llt(Side::Lower).ok()?.solve(&scores);
        // Korn and Graubard's allowance for a covariance that was estimated from few clusters.
        let lost = frame.survey.freedom().map_or(0.0, |_| at.len() as f64 - 1.0);
        let share = least_freedom.map_or(1.0, |freedom| 1.0 - lost / freedom);
        let p_value = wald_p_value(share * statistic, at.len(), least_freedom.map(|f| f - lost));
        Some(JointTest { term: label.to_owned(), statistic, degrees_of_freedom: at.len(), p_value })
    };
    let of_terms = frame.features.spans().filter_map(|(term, own)| test(&term.name, own.collect()));
    let stated = context.plan.options.column_groups.iter().filter_map(|(label, members)| {
        let columns = members.iter().filter_map(|name| frame.features_of(name).ok()).flatten();
        test(label, columns.collect())
    });
    inference.joint_tests = of_terms.chain(stated).collect();
    inference.p_values = Some(p_values);
}
