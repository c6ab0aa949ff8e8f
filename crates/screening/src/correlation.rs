//! Pearson's and Spearman's correlations, extended to classes.

use crate::column::{Classes, Values, deviations, dot};
use crate::order::Sorted;
use crate::{Sample, Scorer, Statistic};

/// The squared Pearson correlation, which sees only linear dependence.
///
/// Between numbers and classes it is the correlation ratio η², and between two sets of classes
/// Cramér's V². With two classes, both are the squared correlation with a 0/1 code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pearson;

/// [`Pearson`] on ranks, which sees any monotone dependence. Ties share their mean rank.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spearman;

impl Statistic for Pearson {
    fn scorer<'a>(&'a self, response: &'a Sample) -> Scorer<'a> {
        correlation_scorer(response, deviations)
    }
}

impl Statistic for Spearman {
    fn scorer<'a>(&'a self, response: &'a Sample) -> Scorer<'a> {
        let mut sorted = Sorted::default();
        correlation_scorer(response, move |values| centred_ranks(values, &mut sorted))
    }
}

fn centred_ranks(values: &[f64], sorted: &mut Sorted) -> Vec<f64> {
    sorted.sort(values);
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in sorted.ties() {
        let above = values.len() - below - tied.len();
        tied.iter().for_each(|entry| ranks[entry.row()] = (below as f64 - above as f64) / 2.0);
        below += tied.len();
    }
    ranks
}

enum Centred<'a> {
    Numbers { values: Vec<f64>, sum_of_squares: f64 },
    Classes(&'a Classes),
}

impl<'a> Centred<'a> {
    fn new(sample: &'a Sample, centre: impl FnOnce(&[f64]) -> Vec<f64>) -> Self {
        match &sample.0 {
            Values::Numbers(values) => {
                let values = centre(values);
                Self::Numbers { sum_of_squares: dot(&values, &values), values }
            }
            Values::Classes(classes) => Self::Classes(classes),
        }
    }

    fn squared_correlation(&self, other: &Self) -> f64 {
        match (self, other) {
            (
                Self::Numbers { values: x, sum_of_squares: xx },
                Self::Numbers { values: y, sum_of_squares: yy },
            ) => dot(x, y).powi(2) / (xx * yy),
            (Self::Numbers { values, sum_of_squares }, Self::Classes(classes))
            | (Self::Classes(classes), Self::Numbers { values, sum_of_squares }) => {
                between_class_squares(values, classes) / sum_of_squares
            }
            (Self::Classes(x), Self::Classes(y)) => cramers_v_squared(x, y),
        }
    }
}

fn correlation_scorer<'a>(
    response: &'a Sample,
    mut centre: impl FnMut(&[f64]) -> Vec<f64> + 'a,
) -> Scorer<'a> {
    let response = Centred::new(response, &mut centre);
    Box::new(move |column| {
        Centred::new(column, &mut centre).squared_correlation(&response).clamp(0.0, 1.0)
    })
}

fn between_class_squares(centred: &[f64], classes: &Classes) -> f64 {
    let mut sums = vec![0.0; classes.sizes.len()];
    classes.codes.iter().zip(centred).for_each(|(&class, value)| sums[class] += value);
    sums.iter().zip(&classes.sizes).map(|(sum, &size)| sum * sum / size as f64).sum()
}

fn cramers_v_squared(x: &Classes, y: &Classes) -> f64 {
    let share = |((a, b), count): ((usize, usize), f64)| {
        count * count / (x.sizes[a] as f64 * y.sizes[b] as f64)
    };
    let chi_squared_per_row = x.cells(y).into_iter().map(share).sum::<f64>() - 1.0;
    chi_squared_per_row / (x.sizes.len().min(y.sizes.len()) - 1) as f64
}
