//! The caller's description of the random effects.

use super::groups::{Groups, standardise};
use super::{Matrix, MixedError};
use crate::error::{check_length, check_values};

/// A random intercept for each group, and any random slopes, all correlated with each other.
///
/// ```
/// let (subject, day) = ([1, 0, 1, 0, 2], [0.0, 0.0, 7.0, 5.0, 0.0]);
/// let effects = optim::RandomEffects::new(&subject, &[&day])?;
/// assert_eq!((effects.groups(), effects.per_group()), (3, 2));
/// # Ok::<(), optim::MixedError>(())
/// ```
#[derive(Debug, Clone)]
pub struct RandomEffects<'a> {
    pub(super) group_of_row: &'a [usize],
    pub(super) slopes: Vec<&'a [f64]>,
}

impl<'a> RandomEffects<'a> {
    /// Checks each row's group, numbered from 0 in any order, and the columns with random slopes.
    pub fn new(group_of_row: &'a [usize], slopes: &[&'a [f64]]) -> Result<Self, MixedError> {
        let rows = group_of_row.len();
        if let Some(row) = group_of_row.iter().position(|&group| group >= rows) {
            return Err(MixedError::GroupIndex { row, group: group_of_row[row], rows });
        }
        for slope in slopes {
            check_length("a random slope", slope.len(), rows)?;
            check_values("a random slope", slope, safe_to_square)?;
        }
        Ok(Self { group_of_row, slopes: slopes.to_vec() })
    }

    /// The number of groups, counting any unused index below the largest.
    pub fn groups(&self) -> usize {
        self.group_of_row.iter().max().map_or(0, |last| last + 1)
    }

    /// The number of random effects of one group: its intercept and its slopes.
    pub fn per_group(&self) -> usize {
        1 + self.slopes.len()
    }

    /// Each row's group.
    pub fn group_of_row(&self) -> &'a [usize] {
        self.group_of_row
    }

    /// Checks that the rows of positive weight can tell the effects apart. Returns the intercept
    /// and slopes as rows, uncorrelated and with a mean square of one, and the matrix that takes
    /// their effects to the caller's units.
    pub fn standardised(&self, weights: &[f64]) -> Result<(Matrix, Matrix), MixedError> {
        check_length("the grouping", self.group_of_row.len(), weights.len())?;
        let rows = Groups::new(self, weights)?.blocks.rows;
        standardise(self, weights.iter().map(|&weight| f64::from(weight > 0.0)).collect(), rows)
    }
}

pub(super) fn safe_to_square(value: f64) -> Result<(), &'static str> {
    if value.abs() <= 1e100 { Ok(()) } else { Err("at most 1e100 in size") }
}
