//! Seeded data sets, all with the same kind of signal.

use std::f64::consts::PI;

use anyhow::{Result, bail};
use undilute::Family;
use undilute::mesim::{
    self, Covariates, ErrorVariance, Longitudinal, Matrix, SparseMatrix, Stream,
};

use super::data::{Dataset, Design, mean_and_sd};
use crate::designs::blanks::{self, Scattered};

const SEED: u64 = 1;
const SIGNAL_TO_NOISE: f64 = 3.0;
pub const VISITS: usize = 6;

/// How the covariates are drawn.
#[derive(Clone)]
pub enum Layout {
    Dense(Covariates),
    Sparse {
        density: f64,
    },
    /// [`VISITS`] rows a subject, with an intraclass correlation of 0.5. If `uneven`, that is their
    /// mean number, the least is 1, and the rows are in no order.
    Longitudinal {
        uneven: bool,
    },
}

#[derive(Clone)]
pub struct Simulation {
    pub rows: usize,
    pub cols: usize,
    pub layout: Layout,
    /// The number of true coefficients. They are evenly spaced, and alternate in sign.
    pub effects: usize,
    /// Added to the linear predictor.
    pub intercept: f64,
    /// The variance of the measurement error in every column.
    pub error_variance: f64,
}

/// A logistic response, and predictors whose blanks depend on it.
pub fn incomplete(kind: Scattered, rows: usize) -> Dataset {
    let study = kind.study(blanks::Family::Logistic, rows, &mut Stream::new(SEED, 0));
    let x = Design::Incomplete { rows, values: study.columns.concat() };
    Dataset { x, y: study.response, subjects: Vec::new() }
}

/// The same data, with each covariate's value blank by this chance.
pub fn with_blanks(data: &Dataset, chance: f64) -> Result<Dataset> {
    let Design::Dense(x) = &data.x else {
        bail!("only a complete, dense matrix can be given blanks")
    };
    let mut values = x.as_slice().to_vec();
    blanks::blank(&mut values, |_| chance, &mut Stream::new(SEED, 1));
    let x = Design::Incomplete { rows: x.rows(), values };
    Ok(Dataset { x, y: data.y.clone(), subjects: data.subjects.clone() })
}

impl Simulation {
    /// 20 effects among exact AR(1) columns of correlation 0.5.
    pub fn new(rows: usize, cols: usize) -> Self {
        let layout = Layout::Dense(Covariates::Ar1 { correlation: 0.5 });
        Self { rows, cols, layout, effects: 20.min(cols), intercept: 0.0, error_variance: 0.0 }
    }

    pub fn with(self, covariates: Covariates) -> Self {
        Self { layout: Layout::Dense(covariates), ..self }
    }

    pub fn draw(&self, family: &Family) -> Result<Dataset> {
        let rng = &mut Stream::new(SEED, 0);
        let sign = |effect: usize| if effect.is_multiple_of(2) { 1.0 } else { -1.0 };
        let signs =
            Vec::from_iter((0..self.effects).map(|k| (k * self.cols / self.effects, sign(k))));
        let mut x = match &self.layout {
            Layout::Dense(covariates) => {
                Design::Dense(covariates.sample(self.rows, self.cols, rng)?)
            }
            Layout::Sparse { density } => {
                Design::Sparse(SparseMatrix::sample(self.rows, self.cols, *density, rng)?)
            }
            &Layout::Longitudinal { uneven } => {
                return self.panel(uneven, &mesim::coefficients(self.cols, signs)?, rng);
            }
        };
        let y = self.response(family, &x.predict(0.0, &signs), rng)?;
        if let Design::Dense(exact) = &x
            && self.error_variance > 0.0
        {
            x = Design::Dense(ErrorVariance::Scalar(self.error_variance).add_to(exact, rng)?);
        }
        Ok(Dataset { x, y, subjects: Vec::new() })
    }

    fn panel(&self, uneven: bool, beta: &[f64], rng: &mut Stream) -> Result<Dataset> {
        let most = if uneven { 2 * VISITS - 1 } else { VISITS };
        let panel = Longitudinal::new(self.rows / VISITS, most).sample(beta, rng)?;
        let mut rows = Vec::from_iter(0..panel.y.len());
        if uneven {
            // Each pair of subjects has twice the mean number of rows.
            let size = |subject: usize| {
                [1 + subject / 2 % VISITS, most - subject / 2 % VISITS][subject % 2]
            };
            rows.retain(|row| row % most < size(row / most));
            rows.sort_by_cached_key(|_| rng.normal().to_bits());
        }
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let x = Matrix::from_column_major(
            rows.len(),
            self.cols,
            panel.x.columns().flat_map(pick).collect(),
        )?;
        let subjects = rows.iter().map(|&row| panel.subject[row] as f64).collect();
        Ok(Dataset { x: Design::Dense(x), y: pick(&panel.y), subjects })
    }

    fn response(&self, family: &Family, signal: &[f64], rng: &mut Stream) -> Result<Vec<f64>> {
        let (distribution, centre, spread) = match family {
            Family::Gaussian => (mesim::Family::Gaussian { sd: 1.0 }, 0.0, SIGNAL_TO_NOISE.sqrt()),
            // The latent logistic noise has variance π²/3.
            Family::Binomial => (mesim::Family::Binomial, 0.0, PI * (SIGNAL_TO_NOISE / 3.0).sqrt()),
            // The variance of these means is 3 times their mean.
            Family::Poisson => (mesim::Family::Poisson, 0.9, 0.8),
            other => bail!("no benchmark simulates the {other} family"),
        };
        let (mean, sd) = mean_and_sd(signal);
        let eta = signal.iter().map(|value| self.intercept + centre + spread * (value - mean) / sd);
        Ok(distribution.sample(&Vec::from_iter(eta), rng)?)
    }
}
