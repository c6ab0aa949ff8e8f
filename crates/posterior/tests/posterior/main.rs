//! The posterior against enumeration, known truths and bad input.

mod blanks;
mod calibration;
mod enumeration;
mod groups;
mod hard;
mod input;
mod joint;
mod recovery;

use glm_loss::Loss;
use mesim::{Covariates, ErrorVariance, Family, Matrix, Stream};
use optim::{Design, ErrorCovariance, Rows, Sample};
use posterior::{Error, Options, Selection};

const INTERCEPT: f64 = 0.5;

/// AR(1) covariates, read with one error variance.
struct Data {
    truth: Matrix,
    readings: Matrix,
    response: Vec<f64>,
    error: ErrorCovariance,
    weights: Option<Vec<f64>>,
    offset: Option<Vec<f64>>,
}

impl Data {
    fn new(
        shape: (usize, usize),
        correlation: f64,
        variance: f64,
        effects: &[(usize, f64)],
        family: Family,
    ) -> Self {
        let rng = &mut Stream::new(5, 0);
        let truth = Covariates::Ar1 { correlation }.sample(shape.0, shape.1, rng).unwrap();
        let beta = mesim::coefficients(shape.1, effects.iter().copied()).unwrap();
        let response =
            family.sample(&truth.linear_predictor(INTERCEPT, &beta).unwrap(), rng).unwrap();
        let readings = ErrorVariance::Scalar(variance).add_to(&truth, rng).unwrap();
        let error = ErrorCovariance::scalar(shape.1, variance).unwrap();
        Self { truth, readings, response, error, weights: None, offset: None }
    }

    fn with_sample<T>(&self, work: impl FnOnce(&Sample) -> T) -> T {
        let design =
            Design::from_column_major(self.readings.as_slice(), self.readings.rows()).unwrap();
        let (weights, offset) = (self.weights.as_deref(), self.offset.as_deref());
        work(
            &Sample::new(&design, Rows { response: &self.response, weights, offset }, true)
                .unwrap(),
        )
    }

    fn select(&self, loss: &dyn Loss, options: &Options) -> Result<Selection, Error> {
        self.with_sample(|sample| posterior::select(sample, loss, Some(&self.error), options))
    }
}

fn chosen(selection: &Selection) -> Vec<usize> {
    selection.effects.iter().map(|effect| effect.column).collect()
}
