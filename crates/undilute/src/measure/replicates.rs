//! The error covariance of predictors that were read on the same occasions.

use std::collections::{BTreeMap, HashMap};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use optim::{CrossTerms, ErrorCovariance};

use super::drift::remove_drift;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::terms::{Variable, mean_of_readings};

/// A block with more columns than this share of its degrees of freedom has its covariances shrunk.
const CROWDED: f64 = 0.1;
/// Covariances of which shrinkage leaves less than this share are dropped.
const NEGLIGIBLE: f64 = 0.05;
/// The most columns among which the model of blank predictors is sure to have a full covariance.
const NARROW: usize = 100;
/// With fewer degrees of freedom than this, a variance may well be three times its estimate.
const LEAST_FREEDOM: f64 = 10.0;

/// Predictors whose readings share occasions, and so may share errors.
pub(super) struct Block {
    pub features: Vec<usize>,
    pub members: Vec<Member>,
    /// For each distinct pattern of blanks, the occasions present in each row, as bits.
    pub patterns: Vec<Vec<u64>>,
    /// What a row's covariances between columns are multiplied by, shrinkage included.
    pub cross_scale: Vec<f64>,
    /// The number of subjects that each row stands for, or zero if it has no weight.
    pub counts: Vec<f64>,
}

pub(super) struct Member {
    pub pattern: usize,
    /// For each occasion, every row's reading less the row's mean; zero where blank.
    pub deviations: Vec<Vec<f64>>,
    pub means: Vec<f64>,
    /// If a shift between occasions was taken out of the deviations, the variance that it leaves
    /// among the means.
    pub drift: Option<f64>,
}

/// One predictor's readings.
pub(crate) struct Replicated<'a> {
    /// The subjects with more than one.
    pub rows: usize,
    /// The degrees of freedom of its error variance.
    pub freedom: f64,
    member: &'a Member,
    counts: &'a [f64],
}

impl Replicated<'_> {
    /// The error variance of one reading.
    pub fn variance(&self) -> f64 {
        let rows = self.member.deviations.iter().flat_map(|own| own.iter().zip(self.counts));
        rows.map(|(deviation, count)| count * deviation * deviation).sum::<f64>() / self.freedom
    }

    /// Each occasion's readings, with the row's mean in place of a blank.
    pub fn readings(&self) -> impl Iterator<Item = Vec<f64>> {
        let Member { deviations, means, .. } = self.member;
        deviations
            .iter()
            .map(move |own| own.iter().zip(means).map(|(by, mean)| mean + by).collect())
    }
}

/// Gives the rows that have no reading, and so no finite value, the mean of the others.
fn fill_blanks(values: &mut [f64]) {
    let read = values.iter().filter(|value| value.is_finite());
    let mean = read.clone().sum::<f64>() / read.count() as f64;
    values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = mean);
}

/// The subjects with more than one reading, and the degrees of freedom that those give.
fn repeats(pattern: &[u64], counts: &[f64]) -> (usize, f64) {
    let rows = pattern.iter().zip(counts).filter(|row| row.0.count_ones() > 1);
    let subjects: f64 = rows.clone().map(|row| row.1).sum();
    (subjects as usize, rows.map(|(bits, count)| count * f64::from(bits.count_ones() - 1)).sum())
}

/// What a row adds to the expectation of `Σ deviation·deviation` for two columns, in units of
/// their covariance: one less than its number of readings if both have the same occasions.
pub(super) fn freedom(a: u64, b: u64) -> f64 {
    if a & b == 0 {
        return 0.0;
    }
    let [a, b, shared] = [a, b, a & b].map(|bits| f64::from(bits.count_ones()));
    shared * (1.0 - 1.0 / a - 1.0 / b + shared / (a * b))
}

fn gram(matrix: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(matrix.ncols(), matrix.ncols());
    matmul(&mut product, Accum::Replace, matrix.transpose(), matrix, 1.0, Par::Seq);
    product
}

impl Block {
    pub fn all(frame: &Frame, counted: &[bool]) -> Result<Vec<Self>> {
        let mut blocks: BTreeMap<usize, Vec<(usize, usize)>> = BTreeMap::new();
        for (feature, variable) in frame.features.variables.iter().enumerate() {
            if let Variable::Group(group) = *variable {
                blocks
                    .entry(frame.variables.groups[group].block)
                    .or_default()
                    .push((feature, group));
            }
        }
        let count = |row: usize| f64::from(counted[row]) * frame.survey.frequency(row);
        blocks
            .values()
            .map(|groups| Self::new(frame, groups, (0..counted.len()).map(count).collect()))
            .collect()
    }

    fn new(frame: &Frame, groups: &[(usize, usize)], counts: Vec<f64>) -> Result<Self> {
        let (rows, subjects) = (frame.rows.len(), counts.iter().sum::<f64>() as usize);
        let (mut members, mut patterns, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for &(_, group) in groups {
            let group = &frame.variables.groups[group];
            let read = |column: &Option<usize>| match *column {
                Some(column) => Ok(frame.rows.select(frame.variables.reading(column)?)),
                None => Ok(vec![f64::NAN; rows].into()),
            };
            let readings: Vec<_> = group.occasions.iter().map(read).collect::<Result<_>>()?;
            let mut means = mean_of_readings(&readings);
            let bits = |row: usize| {
                readings.iter().rev().fold(0, |bits, r| bits << 1 | u64::from(!r[row].is_nan()))
            };
            let pattern = Vec::from_iter((0..rows).map(bits));
            match repeats(&pattern, &counts) {
                (0, _) => {
                    let problem = "has no row with two readings, so its error cannot be estimated";
                    return Err(Error::column(&group.name, problem));
                }
                // A study that is small throughout has its other uncertainty to match.
                (repeated, ..LEAST_FREEDOM) if 2 * repeated < subjects => {
                    return Err(Error::TooFewReplicates {
                        column: group.name.clone(),
                        rows: repeated,
                    });
                }
                _ => {}
            }
            let deviation =
                |(value, mean): (&f64, &f64)| if value.is_nan() { 0.0 } else { value - mean };
            let mut deviations: Vec<_> =
                readings.iter().map(|r| r.iter().zip(&means).map(deviation).collect()).collect();
            let drift = remove_drift(&mut deviations, &pattern, &counts);
            fill_blanks(&mut means);
            let pattern = *known.entry(pattern).or_insert_with_key(|pattern| {
                patterns.push(pattern.clone());
                patterns.len() - 1
            });
            members.push(Member { pattern, deviations, means, drift });
        }
        let features = groups.iter().map(|group| group.0).collect();
        let mut block = Self { features, members, patterns, cross_scale: Vec::new(), counts };
        // The model of blank predictors takes correlated errors only among few columns.
        let (columns, noisy) = (frame.features.names.len(), groups.len());
        let is_narrow = columns <= NARROW && noisy <= NARROW / 5 && subjects >= 10 * columns;
        let kept = if noisy > 1 && (is_narrow || frame.observed.is_none()) {
            block.share_kept()
        } else {
            0.0
        };
        if kept > NEGLIGIBLE {
            block.cross_scale = (0..rows).map(|row| kept * block.shared_share(row)).collect();
        }
        Ok(block)
    }

    pub fn member(&self, column: usize) -> Option<&Member> {
        Some(&self.members[self.features.binary_search(&column).ok()?])
    }

    pub fn replicated(&self, column: usize) -> Option<Replicated<'_>> {
        let (member, counts) = (self.member(column)?, &self.counts);
        let (rows, freedom) = repeats(&self.patterns[member.pattern], counts);
        Some(Replicated { rows, freedom, member, counts })
    }

    /// The covariance of two columns' row means over that of one reading, averaged over the pairs
    /// of columns. It is exact for two columns, and wherever a row's blanks fall on whole occasions.
    fn shared_share(&self, row: usize) -> f64 {
        let (mut by_occasion, mut own) = (vec![0.0; self.members[0].deviations.len()], 0.0);
        let read = self
            .members
            .iter()
            .map(|member| self.patterns[member.pattern][row])
            .filter(|bits| *bits != 0);
        for bits in read.clone() {
            let share = 1.0 / f64::from(bits.count_ones());
            let present = by_occasion
                .iter_mut()
                .enumerate()
                .filter(|(occasion, _)| bits >> occasion & 1 == 1);
            present.for_each(|(_, total)| *total += share);
            own += share;
        }
        let columns = read.count().max(2) as f64;
        (by_occasion.iter().map(|total| total * total).sum::<f64>() - own)
            / (columns * (columns - 1.0))
    }

    /// The share of the covariances that is signal, by Schäfer and Strimmer's rule.
    fn share_kept(&self) -> f64 {
        let (columns, freedom) = (self.members.len() as f64, self.mean_freedom());
        if columns <= CROWDED * freedom {
            return 1.0;
        }
        let mut factor = self.deviations(&self.counts);
        let mut varying = 0.0;
        for mut column in factor.col_iter_mut() {
            let norm = column.norm_l2();
            if norm > 0.0 {
                column /= norm;
                varying += 1.0;
            }
        }
        let narrow =
            if factor.nrows() < factor.ncols() { factor.transpose() } else { factor.as_ref() };
        let squared_correlations = gram(narrow).squared_norm_l2() - varying;
        (1.0 - varying * (varying - 1.0) / freedom / squared_correlations.max(f64::MIN_POSITIVE))
            .max(0.0)
    }

    fn total_freedom(&self, first: usize, second: usize, counts: &[f64]) -> f64 {
        let rows = self.patterns[first].iter().zip(&self.patterns[second]).zip(counts);
        rows.map(|((&a, &b), count)| count * freedom(a, b)).sum()
    }

    fn mean_freedom(&self) -> f64 {
        let total: f64 =
            (0..self.patterns.len()).map(|k| self.total_freedom(k, k, &self.counts)).sum();
        total / self.patterns.len() as f64
    }

    /// A column for each member, whose products are those of the deviations of all the subjects.
    fn deviations(&self, counts: &[f64]) -> Mat<f64> {
        let replicated = |&row: &usize| {
            counts[row] > 0.0 && self.patterns.iter().any(|p| p[row].count_ones() > 1)
        };
        let rows = Vec::from_iter((0..counts.len()).filter(replicated));
        let occasions = self.members[0].deviations.len();
        let mut matrix = Mat::zeros(rows.len() * occasions, self.members.len());
        for (k, member) in self.members.iter().enumerate() {
            let values = member
                .deviations
                .iter()
                .flat_map(|all| rows.iter().map(|&row| all[row] * counts[row].sqrt()));
            matrix
                .col_as_slice_mut(k)
                .iter_mut()
                .zip(values)
                .for_each(|(slot, value)| *slot = value);
        }
        matrix
    }

    pub fn reading_shares(&self, pattern: usize) -> Vec<f64> {
        let mut shares = Vec::from_iter(
            self.patterns[pattern].iter().map(|bits| 1.0 / f64::from(bits.count_ones())),
        );
        fill_blanks(&mut shares);
        shares
    }

    /// Adds this block's estimate to `covariance`, from the counted rows if each column has
    /// replicates there, and else from all.
    pub fn estimate(&self, counted: &[bool], covariance: &mut ErrorCovariance) {
        let freedoms = |counts: &[f64]| {
            Vec::from_iter((0..self.patterns.len()).map(|k| self.total_freedom(k, k, counts)))
        };
        let among = Vec::from_iter(
            self.counts.iter().zip(counted).map(|(count, &own)| count * f64::from(own)),
        );
        let counts = if freedoms(&among).iter().any(|&freedom| freedom < 0.5) {
            &self.counts
        } else {
            &among
        };
        let own = freedoms(counts);
        let scales = Vec::from_iter(
            (0..own.len()).map(|k| covariance.add_row_scale(self.reading_shares(k))),
        );
        let deviations = self.deviations(counts);
        for (k, (member, &feature)) in self.members.iter().zip(&self.features).enumerate() {
            // A row has its share of one reading's variance, so this adds the drift's on average.
            let of_drift = member.drift.map_or(0.0, |drift| {
                let shares = self.reading_shares(member.pattern);
                let total: f64 =
                    shares.iter().zip(&self.counts).map(|(share, count)| share * count).sum();
                drift * self.counts.iter().sum::<f64>() / total
            });
            let variance = deviations.col(k).squared_norm_l2() / own[member.pattern] + of_drift;
            covariance.set_variance(feature, variance, scales[member.pattern]);
        }
        if self.cross_scale.is_empty() {
            return;
        }
        let members = self.members.iter().enumerate();
        let terms = if deviations.ncols() > deviations.nrows() {
            let column = |(k, member): (usize, &Member)| {
                deviations.col(k).iter().map(|value| value / own[member.pattern].sqrt()).collect()
            };
            CrossTerms::LowRank(members.map(column).collect())
        } else {
            let sums = gram(deviations.as_ref());
            let freedoms = Mat::from_fn(own.len(), own.len(), |a, b| {
                self.total_freedom(a, b, counts).max(1.0)
            });
            let column = |(k, member): (usize, &Member)| {
                members
                    .clone()
                    .map(|(i, other)| sums[(i, k)] / freedoms[(other.pattern, member.pattern)])
                    .collect()
            };
            CrossTerms::Dense(members.clone().map(column).collect())
        };
        let scale = covariance.add_row_scale(self.cross_scale.clone());
        covariance.add_block(&self.features, terms, scale);
    }

    /// For each row with two readings of a member, the distance between its first two.
    pub fn gaps(&self, member: &Member) -> Vec<(usize, f64)> {
        let gap = |(row, &bits): (usize, &u64)| {
            let later = bits & bits.wrapping_sub(1);
            let reading = |bits: u64| member.deviations[bits.trailing_zeros() as usize][row];
            (later != 0).then(|| (row, (reading(bits) - reading(later)).abs()))
        };
        self.patterns[member.pattern].iter().enumerate().filter_map(gap).collect()
    }
}
