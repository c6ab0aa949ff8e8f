//! The simulated data sets.

use std::error::Error;
use std::path::Path;

use glm_loss::{Gaussian, Logistic, Loss, Poisson};
use mesim::{Covariates, ErrorVariance, Family, Matrix, Stream};

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone)]
enum Source {
    Simulated { rows: usize, columns: usize, covariates: Covariates },
    Real(Matrix),
}

#[derive(Clone)]
enum Effects {
    /// These columns and coefficients.
    Fixed(Vec<(usize, f64)>),
    /// These sizes, with random places and signs.
    Scattered(Vec<f64>),
}

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    source: Source,
    effects: Effects,
    /// Each column's error variance is uniform on this range.
    error: (f64, f64),
    intercept: f64,
    pub family: Family,
}

pub struct Data {
    pub readings: Matrix,
    pub response: Vec<f64>,
    pub variances: Vec<f64>,
    pub truth: Vec<f64>,
}

fn geometric(count: usize, first: f64, last: f64) -> Vec<f64> {
    (0..count).map(|k| first * (last / first).powf(k as f64 / (count - 1) as f64)).collect()
}

/// The logistic settings with normal covariates.
pub fn simulated() -> Vec<Setting> {
    use Effects::{Fixed, Scattered};
    let ar = |correlation| Covariates::Ar1 { correlation };
    let factors = Covariates::LatentFactor { factors: 5, explained: 0.5 };
    let leading = || Fixed((0..5).map(|column| (column, 1.0)).collect());
    let apart = || Fixed(vec![(10, 1.0), (30, -1.0), (50, 1.0), (70, -1.0), (90, 1.0)]);
    let dominant = [vec![2.0], geometric(8, 0.4, 0.2)].concat();
    let table = [
        ("A1", 200, 500, ar(0.0), leading(), (0.2, 0.2), 0.0),
        ("A2", 200, 500, ar(0.0), leading(), (0.5, 0.5), 0.0),
        ("A3", 200, 500, ar(0.5), leading(), (0.2, 0.2), 0.0),
        ("A4", 200, 500, ar(0.5), leading(), (0.5, 0.5), 0.0),
        ("B", 600, 500, ar(0.5), apart(), (0.1, 0.7), -0.5),
        ("C", 2000, 500, ar(0.7), apart(), (0.1, 0.7), -0.5),
        ("D", 800, 500, ar(0.5), Scattered(geometric(10, 1.4, 0.3)), (0.1, 0.7), -0.5),
        ("E", 3000, 200, ar(0.7), Scattered(dominant), (0.1, 0.7), -1.0),
        ("F", 1000, 500, factors, Scattered(geometric(8, 1.2, 0.3)), (0.3, 1.0), 0.0),
        ("G", 600, 300, ar(0.9), Scattered(geometric(6, 1.4, 0.5)), (0.5, 1.0), 0.0),
        ("H", 2000, 400, ar(0.3), Scattered(geometric(30, 0.5, 0.15)), (0.1, 0.5), -1.0),
        ("narrow", 1000, 20, ar(0.7), Scattered(geometric(3, 3.0, 1.5)), (0.0, 1.0), 0.0),
        ("noise", 200, 500, ar(0.5), Fixed(Vec::new()), (0.1, 0.7), 0.0),
        ("noise12", 500, 12, ar(0.5), Fixed(Vec::new()), (0.1, 0.7), 0.0),
        ("S200", 200, 500, ar(0.5), apart(), (0.2, 0.2), 0.0),
        ("S600", 600, 500, ar(0.5), apart(), (0.2, 0.2), 0.0),
        ("S2000", 2000, 500, ar(0.5), apart(), (0.2, 0.2), 0.0),
        ("wide", 1000, 100_000, ar(0.5), apart(), (0.1, 0.7), -0.5),
    ];
    Vec::from(table.map(|(name, rows, columns, covariates, effects, error, intercept)| Setting {
        name: name.to_owned(),
        source: Source::Simulated { rows, columns, covariates },
        effects,
        error,
        intercept,
        family: Family::Binomial,
    }))
}

/// A logistic setting whose true covariates are the standardised numeric columns of a plain CSV
/// file, with the few blanks set to the mean.
pub fn real(path: &Path) -> Result<Setting> {
    const MOST_ROWS: usize = 1500;
    let text = std::fs::read_to_string(path)?;
    let lines = text.split(['\n', '\r']).filter(|line| !line.is_empty()).skip(1).take(MOST_ROWS);
    let cells = Vec::from_iter(
        lines.map(|line| Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().ok()))),
    );
    let (rows, mut values) = (cells.len(), Vec::new());
    for column in 0..cells.first().ok_or("the file has no rows")?.len() {
        let column = Vec::from_iter(cells.iter().map(|row| row.get(column).copied().flatten()));
        let known = Vec::from_iter(column.iter().flatten().copied());
        let mean = known.iter().sum::<f64>() / known.len() as f64;
        let sd = (known.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / rows as f64).sqrt();
        if 10 * known.len() >= 9 * rows && sd > 0.0 {
            values.extend(column.iter().map(|x| x.map_or(0.0, |x| (x - mean) / sd)));
        }
    }
    let sizes = if rows < 200 { geometric(2, 2.5, 1.5) } else { geometric(6, 1.2, 0.4) };
    Ok(Setting {
        name: path.file_stem().unwrap_or_default().display().to_string(),
        source: Source::Real(Matrix::from_column_major(rows, values.len() / rows, values)?),
        effects: Effects::Scattered(sizes),
        error: (0.1, 0.7),
        intercept: -0.5,
        family: Family::Binomial,
    })
}

/// The setting that a word names: one of [`simulated`] or a CSV file, then perhaps `:gaussian` or
/// `:poisson`.
pub fn named(word: &str) -> Result<Setting> {
    let (name, family) = word.split_once(':').unwrap_or((word, "binomial"));
    let known = simulated().into_iter().find(|setting| setting.name == name);
    let mut setting = known.map_or_else(|| real(Path::new(name)), Ok)?;
    setting.family = match family {
        "binomial" => return Ok(setting),
        "gaussian" => Family::Gaussian { sd: 2.0 },
        "poisson" => Family::Poisson,
        other => return Err(format!("{other} is not a family of this study").into()),
    };
    setting.name = format!("{}:{family}", setting.name);
    Ok(setting)
}

impl Setting {
    pub fn loss(&self) -> &'static dyn Loss {
        match self.family {
            Family::Binomial => &Logistic,
            Family::Poisson => &Poisson,
            _ => &Gaussian,
        }
    }

    pub fn draw(&self, seed: u64, replicate: u64) -> Result<Data> {
        let rng = &mut Stream::new(seed, replicate);
        let x = match &self.source {
            Source::Simulated { rows, columns, covariates } => {
                covariates.sample(*rows, *columns, rng)?
            }
            Source::Real(x) => x.clone(),
        };
        let mut truth = vec![0.0; x.cols()];
        match &self.effects {
            Effects::Fixed(terms) => {
                terms.iter().for_each(|&(column, value)| truth[column] = value)
            }
            Effects::Scattered(sizes) => {
                let mut unused = Vec::from_iter(0..x.cols());
                for &size in sizes.iter().take(x.cols()) {
                    let column = unused.swap_remove((rng.uniform() * unused.len() as f64) as usize);
                    truth[column] = size.copysign(rng.uniform() - 0.5);
                }
            }
        }
        if self.family == Family::Poisson {
            // Full-sized effects would give counts in the thousands.
            truth.iter_mut().for_each(|value| *value *= 0.5);
        }
        let (low, high) = self.error;
        let variances = Vec::from_iter(truth.iter().map(|_| low + (high - low) * rng.uniform()));
        let response = self.family.sample(&x.linear_predictor(self.intercept, &truth)?, rng)?;
        let readings = ErrorVariance::PerColumn(variances.clone()).add_to(&x, rng)?;
        Ok(Data { readings, response, variances, truth })
    }
}
