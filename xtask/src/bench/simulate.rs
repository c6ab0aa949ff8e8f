//! Seeded data sets, all with the same kind of signal.

use std::f64::consts::PI;

use anyhow::{Result, bail};
use undilute::Family;
use undilute::mesim::{
    self, Covariates, ErrorVariance, Longitudinal, Matrix, SparseMatrix, Stream, Survival,
};

use super::data::{Dataset, Design, mean_and_sd};
use crate::designs::blanks::{self, Scattered};

const SEED: u64 = 1;
const SIGNAL_TO_NOISE: f64 = 3.0;
/// The share of a survival study's rows that have an event.
const EVENT_SHARE: f64 = 0.6;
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
    /// The number of values to which survival times are rounded.
    pub distinct_times: Option<usize>,
}

/// A logistic response, and predictors whose blanks depend on it.
pub fn incomplete(kind: Scattered, rows: usize) -> Dataset {
    let study = kind.study(blanks::Family::Logistic, rows, &mut Stream::new(SEED, 0));
    let x = Design::Incomplete { rows, values: study.columns.concat() };
    Dataset::new(x, study.response)
}

/// The same data, with each covariate's value blank by this chance.
pub fn with_blanks(data: &Dataset, chance: f64) -> Result<Dataset> {
    let Design::Dense(x) = &data.x else {
        bail!("only a complete, dense matrix can be given blanks")
    };
    let mut values = x.as_slice().to_vec();
    blanks::blank(&mut values, |_| chance, &mut Stream::new(SEED, 1));
    let x = Design::Incomplete { rows: x.rows(), values };
    Ok(Dataset { x, y: data.y.clone(), subjects: data.subjects.clone(), times: data.times.clone() })
}

impl Simulation {
    /// 20 effects among exact AR(1) columns of correlation 0.5.
    pub fn new(rows: usize, cols: usize) -> Self {
        let layout = Layout::Dense(Covariates::Ar1 { correlation: 0.5 });
        Self {
            rows,
            cols,
            layout,
            effects: 20.min(cols),
            intercept: 0.0,
            error_variance: 0.0,
            distinct_times: None,
        }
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
                return self.panel(family, uneven, &mesim::coefficients(self.cols, signs)?, rng);
            }
        };
        let signal = x.predict(0.0, &signs);
        let (y, times) = match family {
            Family::Cox => self.follow_up(&signal, rng)?,
            _ => (self.response(family, &signal, rng)?, Vec::new()),
        };
        if let Design::Dense(exact) = &x
            && self.error_variance > 0.0
        {
            x = Design::Dense(ErrorVariance::Scalar(self.error_variance).add_to(exact, rng)?);
        }
        Ok(Dataset { times, ..Dataset::new(x, y) })
    }

    fn panel(
        &self,
        family: &Family,
        uneven: bool,
        beta: &[f64],
        rng: &mut Stream,
    ) -> Result<Dataset> {
        let most = if uneven { 2 * VISITS - 1 } else { VISITS };
        let mut design = Longitudinal::new(self.rows / VISITS, most);
        let is_linear = matches!(family, Family::Gaussian);
        design.noise_sd = f64::from(is_linear);
        let mut panel = design.sample(beta, rng)?;
        if !is_linear {
            panel.y = self.response(family, &panel.y, rng)?;
        }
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
        Ok(Dataset { subjects, ..Dataset::new(Design::Dense(x), pick(&panel.y)) })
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
        Ok(distribution.sample(&rescaled(signal, self.intercept + centre, spread), rng)?)
    }

    /// The events and their times.
    fn follow_up(&self, signal: &[f64], rng: &mut Stream) -> Result<(Vec<f64>, Vec<f64>)> {
        // The noise in the log of an exponential time has variance π²/6.
        let eta = rescaled(signal, 0.0, PI * (SIGNAL_TO_NOISE / 6.0).sqrt());
        let design = Survival { distinct_times: self.distinct_times, ..Survival::new(EVENT_SHARE) };
        let cohort = design.sample(&eta, rng)?;
        Ok((cohort.event, cohort.exit))
    }
}

fn rescaled(values: &[f64], centre: f64, spread: f64) -> Vec<f64> {
    let (mean, sd) = mean_and_sd(values);
    values.iter().map(|value| centre + spread * (value - mean) / sd).collect()
}
