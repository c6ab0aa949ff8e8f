//! Simulated studies, which the tests share.

use glm_loss::{Gamma, Gaussian, Logistic, Loss, Poisson, Terms, exp};
use latent::{Column, Covariates, ErrorCovariance, Fit, Model, Product, Rows};
use mesim::Stream;
use survival::RiskSets;

/// A loss of the user's own: the negative binomial with a log link and a known size.
pub struct NegativeBinomial;

const SIZE: f64 = 2.0;

impl Loss for NegativeBinomial {
    fn name(&self) -> &str {
        "negative binomial"
    }

    fn at(&self, y: f64, eta: f64) -> Terms {
        let (total, share) = (y + SIZE, exp(eta) / (exp(eta) + SIZE));
        Terms {
            value: total * (exp(eta) + SIZE).ln() - y * eta,
            slope: total * share - y,
            curvature: total * share * (1.0 - share),
        }
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    Logistic,
    Gaussian,
    Poisson,
    Gamma,
    NegativeBinomial,
}

impl Family {
    pub const ALL: [Self; 5] =
        [Self::Logistic, Self::Gaussian, Self::Poisson, Self::Gamma, Self::NegativeBinomial];

    pub fn loss(self) -> &'static dyn Loss {
        match self {
            Self::Logistic => &Logistic,
            Self::Gaussian => &Gaussian,
            Self::Poisson => &Poisson,
            Self::Gamma => &Gamma,
            Self::NegativeBinomial => &NegativeBinomial,
        }
    }

    /// Draws a response. The intercept is the last of `truth`.
    pub fn sample(self, columns: &[Vec<f64>], truth: &[f64], rng: &mut Stream) -> Vec<f64> {
        let linear = |row: usize| columns.iter().zip(truth).map(|(x, b)| b * x[row]).sum::<f64>();
        let mut eta =
            Vec::from_iter((0..columns[0].len()).map(|i| linear(i) + truth[columns.len()]));
        let gamma = mesim::Family::Gamma { shape: SIZE };
        let family = match self {
            Self::Logistic => mesim::Family::Binomial,
            Self::Gaussian => mesim::Family::Gaussian { sd: 1.0 },
            Self::Poisson => mesim::Family::Poisson,
            Self::Gamma => gamma,
            Self::NegativeBinomial => {
                eta = gamma.sample(&eta, rng).unwrap().into_iter().map(f64::ln).collect();
                mesim::Family::Poisson
            }
        };
        family.sample(&eta, rng).unwrap()
    }
}

/// What is done to a column's readings, besides blanks.
#[derive(Debug, Clone, Default)]
pub enum Flaw {
    #[default]
    None,
    Variance(f64),
    OwnError(Vec<f64>),
    Replicate(Vec<f64>),
    Rates(f64, f64),
}

/// One data set. Columns after the predictors are auxiliary.
#[derive(Debug, Clone)]
pub struct Study {
    pub family: Family,
    pub truth: Vec<f64>,
    pub response: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub columns: Vec<Vec<f64>>,
    pub flaws: Vec<Flaw>,
    /// The predictors' true values.
    pub exact: Vec<Vec<f64>>,
    pub products: Vec<Product>,
    pub frequencies: Option<Vec<f64>>,
    pub offset: Option<Vec<f64>>,
    /// With these, the response is the event of Cox's model.
    pub risk_sets: Option<RiskSets>,
}

impl Study {
    pub fn new(family: Family, exact: Vec<Vec<f64>>, truth: &[f64], rng: &mut Stream) -> Self {
        Self {
            family,
            truth: truth.to_vec(),
            response: family.sample(&exact, truth, rng),
            weights: None,
            columns: exact.clone(),
            flaws: vec![Flaw::None; exact.len()],
            exact,
            products: Vec::new(),
            frequencies: None,
            offset: None,
            risk_sets: None,
        }
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows {
            response: &self.response,
            weights: self.weights.as_deref(),
            offset: self.offset.as_deref(),
        }
    }

    /// Hands the covariates and the model to `run`.
    pub fn with<T>(
        &self,
        run: impl FnOnce(&Covariates, &Model) -> latent::Result<T>,
    ) -> latent::Result<T> {
        let mut variances = vec![0.0; self.columns.len()];
        let mut columns = Vec::new();
        for (j, readings) in self.columns.iter().enumerate() {
            columns.push(match self.flaws.get(j).unwrap_or(&Flaw::None) {
                Flaw::None => Column::Values(readings),
                Flaw::Variance(variance) => {
                    variances[j] = *variance;
                    Column::Values(readings)
                }
                Flaw::OwnError(sd) => Column::OwnError { readings, sd },
                Flaw::Replicate(second) => Column::Replicates(vec![readings, second]),
                &Flaw::Rates(sensitivity, specificity) => {
                    Column::Misclassified { readings, sensitivity, specificity }
                }
            });
        }
        let error = ErrorCovariance::diagonal(&variances)?;
        let mut covariates = Covariates::new(self.response.len(), columns)?;
        if variances.iter().any(|&variance| variance > 0.0) {
            covariates = covariates.with_error(&error)?;
        }
        covariates = covariates.with_products(&self.products)?;
        if let Some(frequencies) = &self.frequencies {
            covariates = covariates.with_frequencies(frequencies)?;
        }
        let all = Vec::from_iter(0..self.columns.len());
        let (predictors, auxiliary) = all.split_at(self.exact.len());
        let model = match &self.risk_sets {
            Some(sets) => Model::cox(sets, predictors),
            None => Model::new(self.family.loss(), predictors),
        };
        run(&covariates, &model.with_auxiliary(auxiliary))
    }

    pub fn fit(&self) -> latent::Result<Fit> {
        self.with(|covariates, model| latent::fit(covariates, self.rows(), model))
    }

    /// The same study, had every predictor been known.
    pub fn perfect(&self) -> Self {
        Self { columns: self.exact.clone(), flaws: Vec::new(), ..self.clone() }
    }

    /// The rows without blanks, taken at face value.
    pub fn complete_rows(&self) -> Self {
        let columns = self.columns[..self.exact.len()].to_vec();
        let is_whole = |row: usize| columns.iter().all(|column| !column[row].is_nan());
        let weights = Some((0..self.response.len()).map(|row| f64::from(is_whole(row))).collect());
        Self { weights, columns, flaws: Vec::new(), ..self.clone() }
    }
}

pub fn autoregressive(rows: usize, columns: usize, rng: &mut Stream) -> Vec<Vec<f64>> {
    let x = mesim::Covariates::Ar1 { correlation: 0.5 }.sample(rows, columns, rng).unwrap();
    x.columns().map(<[f64]>::to_vec).collect()
}

pub fn noisy(values: &[f64], variance: f64, rng: &mut Stream) -> Vec<f64> {
    values.iter().map(|value| value + variance.sqrt() * rng.normal()).collect()
}

/// Blanks each value with the chance that its row is given.
pub fn blank(values: &mut [f64], chance: impl Fn(usize) -> f64, rng: &mut Stream) {
    let rows = values.iter_mut().enumerate();
    rows.filter(|(row, _)| rng.uniform() < chance(*row)).for_each(|(_, value)| *value = f64::NAN);
}

/// The shape of a true covariate, made from a standard normal one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Normal,
    /// With this standard deviation on the log scale, and then standardised.
    LogNormal(f64),
    /// One above this threshold.
    Binary(f64),
}

impl Shape {
    pub fn apply(self, values: &mut [f64]) {
        for z in values {
            *z = match self {
                Self::Normal => *z,
                Self::LogNormal(s) => (s * *z - 0.5 * s * s).exp_m1() / (s * s).exp_m1().sqrt(),
                Self::Binary(threshold) => f64::from(*z > threshold),
            };
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scattered {
    Normal,
    TwoBinary,
    AndLogNormal,
    TwoNoisy,
}

impl Scattered {
    pub const ALL: [Self; 4] = [Self::Normal, Self::TwoBinary, Self::AndLogNormal, Self::TwoNoisy];

    /// Eight predictors, of which all but the first have blanks that depend on it and on the
    /// response. About a quarter of the rows are complete.
    pub fn study(self, family: Family, rows: usize, rng: &mut Stream) -> Study {
        let mut x = autoregressive(rows, 8, rng);
        if matches!(self, Self::TwoBinary | Self::AndLogNormal) {
            [1, 4].into_iter().for_each(|j| Shape::Binary(0.0).apply(&mut x[j]));
        }
        if self == Self::AndLogNormal {
            Shape::LogNormal(0.6).apply(&mut x[2]);
        }
        let truth = [0.5, 0.8, -0.7, 0.0, 0.6, -0.4, 0.0, 0.3, -0.7];
        let mut study = Study::new(family, x, &truth, rng);
        for j in [1, 2].into_iter().filter(|_| self == Self::TwoNoisy) {
            (study.columns[j], study.flaws[j]) =
                (noisy(&study.exact[j], 0.5, rng), Flaw::Variance(0.5));
        }
        let chance = |row: usize| {
            let (first, high) = (study.exact[0][row], study.response[row] > 0.5);
            Logistic.mean(-1.6 + f64::from(high && first > 0.0) + 0.4 * first)
        };
        study.columns[1..].iter_mut().for_each(|column| blank(column, chance, rng));
        study
    }
}

/// How the first of two predictors is measured.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measured {
    /// Exactly in 15% of rows, and in all by a shifted, rescaled or misclassified instrument.
    Validated,
    /// The same, but the exact rows have no response.
    Externally,
    /// With an error variance of 0.5, or a sensitivity of 0.85 and a specificity of 0.9.
    Stated,
    /// With that error, and twice in 15% of rows.
    Replicated,
    /// With a standard error between 0.2 and 1.2.
    OwnError,
    /// Exactly, but blank in 30% of rows.
    Blank,
}

impl Measured {
    pub fn study(self, shape: Shape, family: Family, rows: usize, rng: &mut Stream) -> Study {
        let mut x = autoregressive(rows, 2, rng);
        shape.apply(&mut x[0]);
        let mut study = Study::new(family, x, &[0.7, 0.4, -0.7], rng);
        let (x, binary) = (study.exact[0].clone(), matches!(shape, Shape::Binary(_)));
        let mut reading = noisy(&x, 0.5, rng);
        if binary {
            let flip = |&x: &f64| if rng.uniform() < 0.1 + 0.05 * x { 1.0 - x } else { x };
            reading = x.iter().map(flip).collect();
        }
        match self {
            Self::Validated | Self::Externally => {
                blank(&mut study.columns[0], |_| 0.85, rng);
                let validated = |row: usize| f64::from(!study.columns[0][row].is_nan());
                if self == Self::Externally {
                    blank(&mut study.response, validated, rng);
                }
                study.columns.push(reading.iter().map(|w| 2.0 + 0.6 * w).collect());
            }
            Self::Stated if binary => {
                (study.columns[0], study.flaws[0]) = (reading, Flaw::Rates(0.85, 0.9))
            }
            Self::Stated => (study.columns[0], study.flaws[0]) = (reading, Flaw::Variance(0.5)),
            Self::Replicated => {
                let mut second = noisy(&x, 0.5, rng);
                blank(&mut second, |_| 0.85, rng);
                (study.columns[0], study.flaws[0]) = (reading, Flaw::Replicate(second));
            }
            Self::OwnError => {
                let sd = Vec::from_iter((0..rows).map(|_| 0.2 + rng.uniform()));
                study.columns[0] = x.iter().zip(&sd).map(|(x, sd)| x + sd * rng.normal()).collect();
                study.flaws[0] = Flaw::OwnError(sd);
            }
            Self::Blank => blank(&mut study.columns[0], |_| 0.3, rng),
        }
        study
    }
}

/// How some coefficients fared over many data sets.
#[derive(Debug, Clone, Copy)]
pub struct Score {
    /// The root mean squared error.
    pub error: f64,
    /// The first coefficient's mean error, as a share of it.
    pub bias: f64,
    /// The share of 95% intervals that cover: of all, and of the worst coefficient.
    pub coverage: f64,
    pub least_coverage: f64,
    pub failures: usize,
}

/// Scores the first `judged` coefficients.
pub fn score(seed: u64, runs: u64, judged: usize, make: impl Fn(&mut Stream) -> Study) -> Score {
    let (mut squares, mut bias, mut covered, mut fitted) = (0.0, 0.0, vec![0.0; judged], 0.0);
    for run in 0..runs {
        let study = make(&mut Stream::new(seed, run));
        let Ok(fit) = study.fit() else { continue };
        for (j, sd) in fit.standard_errors().into_iter().take(judged).enumerate() {
            let error = fit.coefficients[j] - study.truth[j];
            squares += error * error / judged as f64;
            covered[j] += f64::from(error.abs() < 1.96 * sd);
        }
        bias += fit.coefficients[0] / study.truth[0] - 1.0;
        fitted += 1.0;
    }
    Score {
        error: f64::sqrt(squares / fitted),
        bias: bias / fitted,
        coverage: covered.iter().sum::<f64>() / judged as f64 / fitted,
        least_coverage: covered.iter().copied().fold(f64::INFINITY, f64::min) / fitted,
        failures: runs as usize - fitted as usize,
    }
}
