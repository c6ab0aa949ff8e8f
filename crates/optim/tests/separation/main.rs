//! Separation, extreme data that do not separate, and Firth's estimate.

mod exact;
mod extremes;
mod firth;
mod random;

use glm_loss::Loss;
use optim::Sample;

fn counted<'a>(sample: &'a Sample) -> impl Iterator<Item = usize> + 'a {
    (0..sample.weights().len()).filter(|&i| sample.weights()[i] > 0.0)
}

fn mean_loss(sample: &Sample, loss: &dyn Loss, eta: &[f64]) -> f64 {
    counted(sample).map(|i| sample.weights()[i] * loss.at(sample.response()[i], eta[i]).value).sum()
}

/// The largest element of the score, relative to the sizes of its terms.
fn relative_score(sample: &Sample, loss: &dyn Loss, covariates: &[usize], eta: &[f64]) -> f64 {
    let element = |column: usize| {
        let (mut sum, mut size) = (0.0, 1e-9);
        for i in counted(sample) {
            let terms = loss.at(sample.response()[i], eta[i]);
            let x = sample.weights()[i] * sample.design().get(i, column);
            sum += x * terms.slope;
            size += x.abs() * (terms.slope.abs() + terms.curvature * (1.0 + eta[i].abs()));
        }
        f64::abs(sum / size)
    };
    let intercept = sample.has_intercept().then_some(sample.design().covariates());
    covariates.iter().copied().chain(intercept).map(element).fold(0.0, f64::max)
}
