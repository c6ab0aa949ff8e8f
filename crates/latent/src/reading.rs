//! One checked column.

use std::borrow::Cow;

use optim::{InputError, Product};

use crate::error::check_length;
use crate::{Column, Error, Result};

/// A number that may differ by row.
#[derive(Debug, Clone)]
pub(crate) enum ByRow {
    Same(f64),
    Each(Vec<f64>),
}

impl ByRow {
    pub fn new(values: Vec<f64>) -> Self {
        let same = values.iter().all(|&value| value == values[0]);
        if same { Self::Same(values[0]) } else { Self::Each(values) }
    }

    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values[row],
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Noise {
    None,
    /// The variance of each row's reading.
    Known(ByRow),
    /// Each row's number of readings, and their sum of squares about their mean.
    Replicated {
        counts: Vec<f64>,
        squares: Vec<f64>,
    },
    Misclassified {
        sensitivity: f64,
        specificity: f64,
    },
    /// That of the column that it multiplies.
    Multiplied,
}

/// A checked column, with replicates averaged.
#[derive(Debug, Clone)]
pub(crate) struct Reading<'a> {
    pub values: Cow<'a, [f64]>,
    pub blanks: Vec<u32>,
    pub noise: Noise,
    /// What it is the product of, if that is not known exactly.
    pub product: Option<&'a Product>,
}

impl<'a> Reading<'a> {
    pub fn new(given: Column<'a>, column: usize, rows: usize) -> Result<Self> {
        let plain = |values: &'a [f64]| {
            check_length("a column", values.len(), rows)?;
            let blanks = not_finite(values);
            match blanks.iter().map(|&row| row as usize).find(|&row| !values[row].is_nan()) {
                Some(row) => Err(InputError::NotFinite { column, row, value: values[row] }.into()),
                None => Ok::<_, Error>(Self {
                    values: values.into(),
                    blanks,
                    noise: Noise::None,
                    product: None,
                }),
            }
        };
        match given {
            Column::Values(values) => plain(values),
            Column::OwnError { readings, sd } => {
                let reading = plain(readings)?;
                check_length("the standard errors", sd.len(), rows)?;
                let variance = |(row, &value): (usize, &f64)| match readings[row].is_nan() {
                    true => Ok(0.0),
                    false if value >= 0.0 && (value * value).is_finite() => Ok(value * value),
                    false => Err(Error::StandardError { column, row, value }),
                };
                let variances = sd.iter().enumerate().map(variance).collect::<Result<_>>()?;
                Ok(Self { noise: Noise::Known(ByRow::new(variances)), ..reading })
            }
            Column::Replicates(occasions) => {
                occasions.iter().try_for_each(|values| plain(values).map(drop))?;
                Self::averaged(&occasions, column, rows)
            }
            Column::Misclassified { readings, sensitivity, specificity } => {
                if !(sensitivity <= 1.0 && specificity <= 1.0 && sensitivity + specificity > 1.0) {
                    return Err(Error::Rates { column, sensitivity, specificity });
                }
                let noise = Noise::Misclassified { sensitivity, specificity };
                let reading = Self { noise, ..plain(readings)? };
                if reading.blanks.len() < rows && reading.two_values().is_none() {
                    return Err(Error::NotTwoValued { column });
                }
                Ok(reading)
            }
        }
    }

    fn averaged(occasions: &[&[f64]], column: usize, rows: usize) -> Result<Self> {
        let (mut means, mut counts, mut squares) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows {
            let read = occasions.iter().map(|values| values[row]).filter(|value| !value.is_nan());
            let count = read.clone().count() as f64;
            let mean = read.clone().sum::<f64>() / count;
            means.push(mean);
            counts.push(count);
            squares.push(read.map(|value| (value - mean).powi(2)).sum::<f64>());
        }
        let blanks = not_finite(&means);
        if blanks.len() < rows && counts.iter().all(|&count| count < 2.0) {
            return Err(Error::NoReplicates { column });
        }
        let agree = squares.iter().all(|&square| square == 0.0);
        let noise = if agree { Noise::None } else { Noise::Replicated { counts, squares } };
        Ok(Self { values: means.into(), blanks, noise, product: None })
    }

    /// This column times each row's multiplier.
    pub fn times(&self, product: &'a Product) -> Self {
        Self {
            values: self.values.iter().zip(&product.times).map(|(x, times)| x * times).collect(),
            blanks: self.blanks.clone(),
            noise: if matches!(self.noise, Noise::None) { Noise::None } else { Noise::Multiplied },
            product: (!self.is_perfect()).then_some(product),
        }
    }

    /// Whether every row's value is known exactly.
    pub fn is_perfect(&self) -> bool {
        self.blanks.is_empty() && matches!(self.noise, Noise::None)
    }

    /// The lower and the higher value, if there are just two.
    pub fn two_values(&self) -> Option<[f64; 2]> {
        let mut seen = self.values.iter().copied().filter(|value| !value.is_nan());
        let first = seen.next()?;
        let second = seen.find(|&value| value != first)?;
        seen.all(|x| x == first || x == second).then(|| [first.min(second), first.max(second)])
    }

    /// The rows that are read and have weight, with that weight.
    pub fn seen(&self, weights: &[f64]) -> impl Iterator<Item = (usize, f64)> + Clone {
        let rows = weights.iter().copied().enumerate();
        rows.filter(|&(row, weight)| weight > 0.0 && !self.values[row].is_nan())
    }

    /// The weighted mean of `of_row` over those rows; NaN if there are none.
    pub fn mean_of(&self, weights: &[f64], of_row: impl Fn(usize) -> f64) -> f64 {
        let add = |(sum, total), (row, weight)| (sum + weight * of_row(row), total + weight);
        let (sum, total) = self.seen(weights).fold((0.0, 0.0), add);
        sum / total
    }

    /// Each row's error variance, with that of replicates pooled over the weighted rows, or over
    /// all if those show none.
    pub fn error_variances(&self, weights: &[f64]) -> ByRow {
        match &self.noise {
            Noise::None | Noise::Misclassified { .. } | Noise::Multiplied => ByRow::Same(0.0),
            Noise::Known(variances) => variances.clone(),
            Noise::Replicated { counts, .. } => {
                let pooled = self.pooled_variance(weights);
                ByRow::Each(counts.iter().map(|count| pooled / count.max(1.0)).collect())
            }
        }
    }

    /// The variance of one replicate about its row's true value.
    pub fn pooled_variance(&self, weights: &[f64]) -> f64 {
        let Noise::Replicated { counts, squares } = &self.noise else { return 0.0 };
        let pooled = |weights: &[f64]| {
            self.mean_of(weights, |row| squares[row]) / self.mean_of(weights, |i| counts[i] - 1.0)
        };
        let own = Some(pooled(weights)).filter(|variance| *variance > 0.0);
        own.unwrap_or_else(|| pooled(&vec![1.0; counts.len()]))
    }
}

/// Has no branch that depends on a value, because scattered blanks cannot be predicted.
fn not_finite(values: &[f64]) -> Vec<u32> {
    let count = values.iter().filter(|value| !value.is_finite()).count();
    let (mut rows, mut found) = (vec![0; count + 1], 0);
    for (row, value) in values.iter().enumerate().take(if count > 0 { values.len() } else { 0 }) {
        rows[found] = row as u32;
        found += usize::from(!value.is_finite());
    }
    rows.truncate(count);
    rows
}
