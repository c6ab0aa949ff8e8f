//! Repeated measures of subjects, from a mixed model.

use crate::error::{Domain, check_count, check_overflow};
use crate::{Covariates, Error, Family, Matrix, Result, Stream};

/// The model `y = xᵀβ + b₀ + b₁·time + ε`, where each subject has their own `b₀` and `b₁`.
///
/// A row of covariates mixes one draw for its subject with one for its visit. Both come from
/// `covariates`, so columns keep their variance and collinearity.
///
/// ```
/// use mesim::{Covariates, Longitudinal, Stream};
///
/// let design = Longitudinal {
///     covariates: Covariates::Ar1 { correlation: 0.7 },
///     slope_sd: 0.3,
///     ..Longitudinal::new(50, 6)
/// };
/// let panel = design.sample(&[1.0, 1.0, 0.0], &mut Stream::new(1, 0))?;
/// assert_eq!((panel.x.rows(), panel.subject[7], panel.time[7]), (300, 1, 1.0));
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Longitudinal {
    /// The number of subjects.
    pub subjects: usize,
    /// The visits of each subject, at times 0, 1, 2 and so on.
    pub visits: usize,
    /// The collinearity of the columns.
    pub covariates: Covariates,
    /// The share of each column's variance that lies between subjects, from 0 to 1.
    pub between_share: f64,
    /// The standard deviation of the random intercept `b₀`.
    pub intercept_sd: f64,
    /// The standard deviation of the random slope `b₁`; 0 for none.
    pub slope_sd: f64,
    /// The correlation of `b₀` and `b₁`.
    pub effect_correlation: f64,
    /// The standard deviation of ε.
    pub noise_sd: f64,
}

/// Longitudinal data with one row for each visit, subject after subject.
#[derive(Debug, Clone, PartialEq)]
pub struct Panel {
    /// The covariates.
    pub x: Matrix,
    /// The response.
    pub y: Vec<f64>,
    /// Each row's subject, numbered from 0.
    pub subject: Vec<usize>,
    /// Each row's time.
    pub time: Vec<f64>,
    /// Each subject's true random intercept.
    pub intercepts: Vec<f64>,
    /// Each subject's true random slope.
    pub slopes: Vec<f64>,
}

impl Longitudinal {
    /// Independent columns with half their variance between subjects, no random slope, and a
    /// random intercept and noise of variance 1 each: an intraclass correlation of 0.5.
    pub fn new(subjects: usize, visits: usize) -> Self {
        Self {
            subjects,
            visits,
            covariates: Covariates::Independent,
            between_share: 0.5,
            intercept_sd: 1.0,
            slope_sd: 0.0,
            effect_correlation: 0.0,
            noise_sd: 1.0,
        }
    }

    /// Draws data with one column for each fixed effect in `beta`.
    pub fn sample(&self, beta: &[f64], rng: &mut Stream) -> Result<Panel> {
        self.sample_family(Family::Gaussian { sd: self.noise_sd }, beta, rng)
    }

    /// The same for any family, whose own noise takes the place of ε.
    pub fn sample_family(&self, family: Family, beta: &[f64], rng: &mut Stream) -> Result<Panel> {
        check_count("the number of subjects", self.subjects)?;
        check_count("the number of visits", self.visits)?;
        let x = self.sample_covariates(beta.len(), rng)?;
        let (intercepts, slopes) = self.sample_effects(rng)?;
        let subject: Vec<_> = (0..x.rows()).map(|row| row / self.visits).collect();
        let time: Vec<_> = (0..x.rows()).map(|row| (row % self.visits) as f64).collect();
        let mut eta = x.linear_predictor(0.0, beta)?;
        for ((eta, &subject), time) in eta.iter_mut().zip(&subject).zip(&time) {
            *eta += intercepts[subject] + slopes[subject] * time;
        }
        let eta = check_overflow("a random effect", eta)?;
        let y = family.sample(&eta, rng)?;
        Ok(Panel { x, y, subject, time, intercepts, slopes })
    }

    fn sample_covariates(&self, cols: usize, rng: &mut Stream) -> Result<Matrix> {
        let share = Domain::UnitInterval.check("the between-subject share", self.between_share)?;
        let (between, within) = (share.sqrt(), (1.0 - share).sqrt());
        // One matrix holds the subjects' draws and then the visits', so that both have the same
        // factor loadings or allele frequencies.
        let draw_count = (self.subjects.checked_mul(self.visits.saturating_add(1)))
            .ok_or(Error::TooLarge { rows: usize::MAX, cols })?;
        let draws = self.covariates.sample(draw_count, cols, rng)?;
        Matrix::from_fn(self.subjects * self.visits, cols, |row, column| {
            let (of_subject, of_visit) = draws.column(column).split_at(self.subjects);
            between * of_subject[row / self.visits] + within * of_visit[row]
        })
    }

    fn sample_effects(&self, rng: &mut Stream) -> Result<(Vec<f64>, Vec<f64>)> {
        Domain::NonNegative
            .check("the random intercept's standard deviation", self.intercept_sd)?;
        Domain::NonNegative.check("the random slope's standard deviation", self.slope_sd)?;
        let correlation = Domain::Correlation
            .check("the random effects' correlation", self.effect_correlation)?;
        let effects = Covariates::Ar1 { correlation }.sample(self.subjects, 2, rng)?;
        let scaled = |column, sd: f64| effects.column(column).iter().map(|z| sd * z).collect();
        Ok((scaled(0, self.intercept_sd), scaled(1, self.slope_sd)))
    }
}
