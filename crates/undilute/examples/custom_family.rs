//! Adds a family through the loss trait alone, gets a corrected fit, and saves and loads it.

use std::sync::Arc;

use undilute::glm_loss::{Loss, Terms, exp};
use undilute::mesim::{self, Covariates, ErrorVariance, Stream};
use undilute::{Family, MeasurementError, Model, NewRows, Options, Table, Tune};

/// Tweedie's loss with power 3/2 and a log link, for amounts that are often zero.
struct Tweedie;

impl Loss for Tweedie {
    fn name(&self) -> &str {
        "tweedie"
    }

    fn at(&self, y: f64, eta: f64) -> Terms {
        let (falling, rising) = (y * exp(-0.5 * eta), exp(0.5 * eta));
        Terms {
            value: 2.0 * (falling + rising),
            slope: rising - falling,
            curvature: 0.5 * (falling + rising),
        }
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    /// Noise of variance q inflates both exponentials by exp(q/8).
    fn corrected(&self, y: f64, eta: f64, q: f64) -> Option<Terms> {
        let (plain, share) = (self.at(y, eta), exp(-q / 8.0));
        Some(Terms {
            value: share * plain.value,
            slope: share * plain.slope,
            curvature: share * plain.curvature,
        })
    }
}

#[cfg_attr(test, test)]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rng = &mut Stream::new(1, 0);
    let x = Covariates::Independent.sample(2000, 50, rng)?;
    let eta = x.linear_predictor(0.0, &mesim::coefficients(50, [(0, 0.6), (1, -0.6)])?)?;
    let y = mesim::Family::Poisson.sample(&eta, rng)?;
    let w = ErrorVariance::Scalar(0.5).add_to(&x, rng)?;

    let table = Table::from_column_major(w.as_slice(), 2000)?.with("y", y)?;
    let options = Options {
        family: Some(Family::Custom(Arc::new(Tweedie))),
        error: MeasurementError::variance(0.5),
        tune: Some(Tune::Cv1se),
        refit: Some(true),
        ..Options::default()
    };
    let fit = undilute::fit(&table, "y", &options)?;
    println!("true 0.6 and -0.6; found {:.2?}", Vec::from_iter(fit.named(&fit.coefficients)));
    assert!((fit.coefficient("0") - 0.6).abs() < 0.1, "ignoring the error would give 0.4");

    let model = Model::from_json_with(&fit.model.to_json()?, &[Arc::new(Tweedie)])?;
    assert_eq!(model.predict(&table, NewRows::Noisy), fit.model.predict(&table, NewRows::Noisy));
    Ok(())
}
