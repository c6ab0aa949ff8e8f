//! Covariates with blanks, against the maximum of the joint likelihood.

#[allow(dead_code, reason = "that study has more designs than these tests")]
#[path = "../../../latent/examples/accuracy/designs.rs"]
mod designs;
#[path = "../../examples/blanks/fit.rs"]
mod fit;
#[path = "../../examples/blanks/studies.rs"]
mod studies;

use designs::Family;
use mesim::Stream;
use posterior::Options;

/// With every column forced the prior is flat, so the two should agree.
fn check(name: &str, family: Family) {
    // The error of a reliability is allowed for too, which shows beside a very precise estimate.
    let widest = if (name, family) == ("strong", Family::Gaussian) { 1.75 } else { 1.35 };
    let study = studies::named(name, family, &mut Stream::new(3, 0));
    let factors = vec![0.0; study.exact.len()];
    let selection =
        fit::select(&study, &Options { prior_factors: Some(&factors), ..Options::default() });
    let joint = study.fit().unwrap();
    let estimates =
        selection.effects.iter().map(|effect| effect.estimate).chain(selection.intercept);
    for ((estimate, value), sd) in estimates.zip(&joint.coefficients).zip(joint.standard_errors()) {
        let (gap, width) =
            ((estimate.median - value) / sd, (estimate.upper - estimate.lower) / (3.92 * sd));
        assert!(
            gap.abs() < 0.5 && (0.75..widest).contains(&width),
            "{name}, {family:?}: {estimate:?} against {value} ± {sd}"
        );
    }
}

#[test]
fn blanks_that_depend_on_the_response() {
    check("M", Family::Logistic);
    check("M", Family::Gaussian);
    check("cases", Family::Logistic);
}

#[test]
fn a_reference_that_few_rows_have() {
    check("validated", Family::Gaussian);
    check("validated", Family::Poisson);
    check("external", Family::Gaussian);
}

#[test]
fn a_dominant_effect_with_blanks() {
    check("strong", Family::Logistic);
    check("strong", Family::Gaussian);
}
