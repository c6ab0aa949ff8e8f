//! What noisy and incomplete readings say of the true covariates, when rows belong to subjects.

mod analysis;
mod block;
mod conditional;
mod neighbours;
mod noise;
mod refit;

use std::borrow::Cow;

use optim::{Column, Design, ErrorCovariance, Matrix, Product};
use rayon::prelude::*;

use crate::error::{Error, Result, check_length};
use crate::integral::rows_by_subject;
use block::Block;
use conditional::Conditional;
pub use refit::{ErrorAmong, Wanted};

/// With this many rows for each column, a regression on them all adds a tenth to the error.
const ROWS_PER_COLUMN: usize = 10;
/// The most columns that one block takes in only for what they tell of others, and the most
/// uncertain ones. Each distinct pattern of blanks costs the cube of the second.
const WIDEST: [usize; 2] = [100, 20];

/// Covariates as they were observed.
#[derive(Debug, Clone)]
pub struct Readings<'a> {
    /// Each column, with NaN for a blank.
    pub columns: Vec<Cow<'a, [f64]>>,
    /// Each row's subject, numbered from 0.
    pub subject_of_row: &'a [usize],
    /// The covariance of a reading's error, if there is any.
    pub error: Option<&'a ErrorCovariance>,
    /// The columns that are an uncertain one times exact values.
    pub products: &'a [Product],
    /// Each row's response, if blanks may depend on it. It helps to estimate the covariates'
    /// distribution, and is not part of that.
    pub response: Option<Vec<f64>>,
}

/// What one column's readings are like.
#[derive(Debug, Clone, Copy)]
struct Profile {
    mean: f64,
    sd: f64,
    /// Whether no subject has two different readings.
    is_baseline: bool,
    is_noisy: bool,
    has_blanks: bool,
}

impl Profile {
    fn is_uncertain(&self) -> bool {
        self.is_noisy || self.has_blanks
    }
}

/// A two-level normal model of the true covariates: each is its regression on the exact columns,
/// plus a part for the subject and a part for the visit.
///
/// A column that never changes within a subject is a baseline one. It has one reading for each
/// subject, whose error all that subject's rows share.
///
/// ```
/// use glmm::{Covariates, Readings};
///
/// // Subjects differ much more than visits do, so a blank is near its subject's other readings.
/// let values = [1.0, 1.2, f64::NAN, 5.0, 5.2, 5.1, 9.0, 8.8, 8.9];
/// let (columns, subject_of_row) = (vec![values[..].into()], &[0, 0, 0, 1, 1, 1, 2, 2, 2]);
/// let readings = Readings { columns, subject_of_row, error: None, products: &[], response: None };
/// let covariates = Covariates::new(readings)?;
/// assert!((covariates.expected().get(2, 0) - 1.1).abs() < 0.01);
/// # Ok::<(), glmm::Error>(())
/// ```
pub struct Covariates<'a> {
    data: Data<'a>,
    /// For each uncertain column, those that tell most of it; none if one block holds them all.
    neighbours: Option<Vec<Vec<usize>>>,
    expected: Design<'static>,
    unknown: Vec<Unknown>,
}

/// The readings, and what is known of them before any model.
struct Data<'a> {
    readings: Readings<'a>,
    members: Vec<Vec<usize>>,
    profiles: Vec<Profile>,
}

/// The mean covariance of some columns about their expected values.
struct Unknown {
    columns: Vec<usize>,
    /// By way of the subject's part, and of the visit's.
    parts: [Matrix; 2],
}

impl<'a> Covariates<'a> {
    /// Fits the model. No row's expected values depend on its response, so one fit serves every fold.
    pub fn new(readings: Readings<'a>) -> Result<Self> {
        let data = Data::new(readings)?;
        let usable = Vec::from_iter((0..data.profiles.len()).filter(|&j| data.is_usable(j)));
        let uncertain = Vec::from_iter(usable.iter().copied().filter(|&j| data.is_uncertain(j)));
        let neighbours =
            (!data.fit_one_block(&usable)).then(|| neighbours::find(&data, &uncertain, &usable));
        // Each block, and how many of its first uncertain columns it is for.
        let blocks = match &neighbours {
            None => vec![(usable, uncertain.len())],
            Some(all) => uncertain.iter().map(|&j| ([&[j], &all[j][..]].concat(), 1)).collect(),
        };
        let calibrate = |(columns, wanted): &(Vec<usize>, usize)| {
            let block = Block::new(&data, columns, data.readings.error)?;
            let parameters = block.estimate(|_| true, None);
            block.check_change(&parameters)?;
            let conditional = Conditional::new(&block, &parameters);
            let columns = block.uncertain[..*wanted].to_vec();
            let expected = Vec::from_iter(columns.iter().map(|&j| conditional.expected(j)));
            Ok((expected, Unknown { columns, parts: conditional.mean_covariances() }))
        };
        let blocks = blocks.par_iter().filter(|block| block.1 > 0).map(calibrate);
        let (values, unknown): (Vec<_>, Vec<_>) =
            blocks.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;

        let Readings { columns, subject_of_row, products, .. } = &data.readings;
        let filled = |(column, profile): (&Cow<[f64]>, &Profile)| {
            Vec::from_iter(column.iter().map(|&x| if x.is_nan() { profile.mean } else { x }))
        };
        let mut expected = Vec::from_iter(columns.iter().zip(&data.profiles).map(filled));
        for (column, values) in uncertain.into_iter().zip(values.into_iter().flatten()) {
            expected[column] = values;
        }
        for Product { column, of, times } in *products {
            expected[*column] = expected[*of].iter().zip(times).map(|(x, by)| x * by).collect();
        }
        let columns = expected.into_iter().map(|values| Column::Dense(values.into())).collect();
        let expected = Design::new(subject_of_row.len(), columns)?.with_sketch();
        Ok(Self { data, neighbours, expected, unknown })
    }

    /// Each true value's mean, given all its subject's readings.
    pub fn expected(&self) -> &Design<'static> {
        &self.expected
    }

    /// Whether a column has noise or blanks, or is a product of one that has.
    pub fn is_uncertain(&self, column: usize) -> bool {
        self.data.is_uncertain(self.data.source(column).0)
    }

    /// The mean covariance of two true columns about their expected values: the part that comes
    /// from the subject, and that from the visit.
    pub fn residual_covariance(&self, first: usize, second: usize) -> [f64; 2] {
        let [(first, left), (second, right)] = [first, second].map(|j| self.data.source(j));
        let at = self.unknown.partition_point(|own| own.columns[0] <= first);
        let among = |own: &Unknown| {
            let [i, k] = [first, second].map(|column| own.columns.binary_search(&column).ok());
            let (entry, rows) = ((i?, k?), self.expected.rows());
            let of = |times: Option<&[f64]>, row: usize| times.map_or(1.0, |times| times[row]);
            let total: f64 = (0..rows).map(|row| of(left, row) * of(right, row)).sum();
            Some(own.parts.each_ref().map(|part| part[entry] * total / rows as f64))
        };
        self.unknown[..at].last().and_then(among).unwrap_or_default()
    }

    /// The block that a fit of `columns` needs: they come first, and then those that tell of them.
    fn informing(&self, columns: &[usize]) -> Vec<usize> {
        let (data, mut block) = (&self.data, Vec::new());
        let sources = Vec::from_iter(columns.iter().map(|&column| data.source(column).0));
        let others = match &self.neighbours {
            None => Vec::from_iter(0..data.profiles.len()),
            Some(all) => sources.iter().flat_map(|&j| &all[j]).copied().collect(),
        };
        for (place, &column) in sources.iter().chain(&others).enumerate() {
            if data.is_usable(column) && !block.contains(&column) {
                block.push(column);
                let is_first_neighbour = block.len() <= 1 + neighbours::MOST;
                if place >= sources.len() && !is_first_neighbour && !data.fit_one_block(&block) {
                    block.pop();
                }
            }
        }
        block
    }
}

impl<'a> Data<'a> {
    fn new(readings: Readings<'a>) -> Result<Self> {
        let rows = readings.subject_of_row.len();
        readings.columns.iter().try_for_each(|own| check_length("a column", own.len(), rows))?;
        readings
            .response
            .iter()
            .try_for_each(|own| check_length("the response", own.len(), rows))?;
        let members = rows_by_subject(readings.subject_of_row, |_| true);
        let mut this = Self { readings, members, profiles: Vec::new() };
        let profiles = (0..this.readings.columns.len()).into_par_iter().map(|j| this.profile(j));
        this.profiles = profiles.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(this)
    }

    fn profile(&self, column: usize) -> Result<Profile> {
        let values = &self.readings.columns[column][..];
        let read = values.iter().filter(|value| !value.is_nan());
        let (count, mean, squares) = moments(read.copied());
        if count == 0.0 {
            return Err(Error::WhollyBlank { column });
        }
        let is_baseline = self.members.iter().all(|rows| {
            moments(rows.iter().map(|&row| values[row]).filter(|value| !value.is_nan())).2 == 0.0
        });
        let errors =
            self.readings.error.map(|own| own.row_variances(&[(column, 1.0)], values.len()));
        let is_noisy = errors.iter().flatten().any(|&error| error > 0.0);
        let (sd, has_blanks) = ((squares / count).sqrt(), count < values.len() as f64);
        Ok(Profile { mean, sd, is_baseline, is_noisy, has_blanks })
    }

    /// The column that a column is a multiple of, and each row's multiplier unless it is itself.
    fn source(&self, column: usize) -> (usize, Option<&[f64]>) {
        let product = self.readings.products.iter().find(|product| product.column == column);
        product.map_or((column, None), |product| (product.of, Some(&product.times)))
    }

    fn is_uncertain(&self, column: usize) -> bool {
        self.profiles[column].is_uncertain() && self.profiles[column].sd > 0.0
    }

    /// Whether a column varies, and has readings of its own.
    fn is_usable(&self, column: usize) -> bool {
        let (source, times) = self.source(column);
        self.profiles[column].sd > 0.0 && (times.is_none() || !self.is_uncertain(source))
    }

    /// Whether the data can tell how all these columns go together. Taking error out of the
    /// subjects' covariance needs subjects; filling blanks needs only rows.
    fn fit_one_block(&self, columns: &[usize]) -> bool {
        let count =
            |is: fn(&Profile) -> bool| columns.iter().filter(|&&j| is(&self.profiles[j])).count();
        let rows = self.readings.subject_of_row.len();
        columns.len() <= WIDEST[0].min(rows / ROWS_PER_COLUMN).max(1)
            && count(Profile::is_uncertain) <= WIDEST[1]
            && count(|own| own.is_noisy) <= (self.members.len() / ROWS_PER_COLUMN).max(1)
    }
}

/// The count, the mean, and the sum of squares about it, which is exactly zero for equal values.
fn moments(values: impl Iterator<Item = f64>) -> (f64, f64, f64) {
    values.fold((0.0, 0.0, 0.0), |(count, mean, squares), value| {
        let next = mean + (value - mean) / (count + 1.0);
        (count + 1.0, next, squares + (value - mean) * (value - next))
    })
}
