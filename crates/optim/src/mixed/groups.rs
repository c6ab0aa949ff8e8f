//! Each group's rows, split into the span of its random effects and the rest.
//!
//! With `Z = QR` for a group, `V⁻¹ = (I − QQᵀ) + Q·M⁻¹·Qᵀ` where `M = I + RDRᵀ` has one row for
//! each random effect. So a vector matters only through its *coordinates* `Qᵀv` and what is left
//! *within* the group.

use super::blocks::Blocks;
use super::matrix::{Matrix, add_scaled};
use super::stack::Stack;
use super::{MixedError, RandomEffects};

/// The groups of a sample, each in the slot of its number. One with no row in it has an R of zero.
#[derive(Debug)]
pub(super) struct Groups<'a> {
    pub blocks: Blocks,
    /// How many dimensions no random effect reaches.
    pub within_dimensions: usize,
    /// Turns standardised random effects into the caller's.
    pub to_caller: Matrix,
    group_of_row: &'a [usize],
    /// Q for all groups, a row for each effect. It is zero for the rows left out.
    basis: Matrix,
}

impl<'a> Groups<'a> {
    /// Factorises each group's random-effects design over the rows of positive weight.
    pub fn new(effects: &RandomEffects<'a>, weights: &[f64]) -> Result<Self, MixedError> {
        let (group_of_row, size) = (effects.group_of_row, effects.per_group());
        let used = Vec::from_iter(weights.iter().map(|&weight| f64::from(weight > 0.0)));
        let mut sizes = vec![0.0; effects.groups()];
        add_by_group(&mut sizes, group_of_row, used.iter().copied());
        let groups = sizes.iter().filter(|size| **size > 0.0).count();
        if groups < 2 {
            return Err(MixedError::TooFewGroups);
        }
        let rows = sizes.iter().sum::<f64>() as usize;
        let (mut basis, to_caller) = standardise(effects, used, rows)?;
        let factors = orthonormalise(&mut basis, group_of_row, sizes.len());

        let rank = |e: usize| factors.entry(e, e).iter().filter(|length| **length > 0.0).count();
        let within_dimensions = rows.saturating_sub((0..size).map(rank).sum());
        if within_dimensions == 0 {
            return Err(MixedError::GroupsTooSmall { effects: size });
        }
        if let Some(slope) = (1..size).position(|e| rank(e) == 0) {
            return Err(MixedError::RedundantSlope { slope });
        }
        let counts = sizes.iter().map(|&size| size.min(1.0)).collect();
        let blocks = Blocks { factors, counts, groups, rows };
        Ok(Self { blocks, within_dimensions, to_caller, group_of_row, basis })
    }

    /// Coordinates of zero for some vectors.
    pub fn zeros(&self, vectors: usize) -> Stack {
        Stack::zeros(self.blocks.effects(), vectors, self.blocks.counts.len())
    }

    /// Writes Qᵀ times some vectors, given row by row, into as many `columns` of coordinates as
    /// there are. Several vectors cost little more than one.
    pub fn project<const N: usize>(&self, row: impl Fn(usize) -> [f64; N], columns: &mut [f64]) {
        let (count, size) = (self.blocks.counts.len(), self.blocks.effects());
        for (effect, basis) in self.basis.rows().enumerate() {
            let mut sums = vec![[0.0; N]; count];
            for (i, (&group, basis)) in self.group_of_row.iter().zip(basis).enumerate() {
                let (sums, values) = (&mut sums[group], row(i));
                *sums = std::array::from_fn(|k| sums[k] + basis * values[k]);
            }
            for (k, out) in columns.chunks_mut(count).skip(effect).step_by(size).enumerate() {
                out.iter_mut().zip(&sums).for_each(|(out, sums)| *out = sums[k]);
            }
        }
    }

    /// `Qᵀ·vector`.
    pub fn coordinates(&self, vector: &[f64]) -> Stack {
        let mut coordinates = self.zeros(1);
        self.project(|row| [vector[row]], &mut coordinates.columns.values);
        coordinates
    }

    /// Takes from `vector` Q times one column of coordinates.
    pub fn subtract(&self, coordinates: &[f64], vector: &mut [f64]) {
        for (amounts, basis) in coordinates.chunks(self.blocks.counts.len()).zip(self.basis.rows())
        {
            subtract_by_group(vector, self.group_of_row, amounts, basis);
        }
    }

    /// Leaves in `vector` its part within groups, zero outside the sample, and writes its coordinates.
    pub fn split(&self, vector: &mut [f64], coordinates: &mut [f64]) {
        for (value, &intercept) in vector.iter_mut().zip(self.basis.row(0)) {
            *value = if intercept == 0.0 { 0.0 } else { *value };
        }
        self.project(|row| [vector[row]], coordinates);
        self.subtract(coordinates, vector);
    }
}

fn add_by_group(sums: &mut [f64], group_of_row: &[usize], values: impl Iterator<Item = f64>) {
    group_of_row.iter().zip(values).for_each(|(&group, value)| sums[group] += value);
}

/// Takes from each row its entry of `direction` times its group's amount.
fn subtract_by_group(
    vector: &mut [f64],
    group_of_row: &[usize],
    amounts: &[f64],
    direction: &[f64],
) {
    for ((value, &group), direction) in vector.iter_mut().zip(group_of_row).zip(direction) {
        *value -= direction * amounts[group];
    }
}

/// The intercept and slopes over the rows where `used` is 1, made uncorrelated with a mean square
/// of one so that their units cannot matter, and the matrix that takes their effects to the
/// caller's units.
pub(super) fn standardise(
    effects: &RandomEffects,
    used: Vec<f64>,
    rows: usize,
) -> Result<(Matrix, Matrix), MixedError> {
    let (size, first) = (effects.per_group(), used.iter().position(|&used| used > 0.0));
    let mut design = Matrix { height: size, width: used.len(), values: used };
    design.values.resize(size * design.width, 0.0);
    let mut shift = Matrix::identity(size);
    let (used, slopes) = design.values.split_at_mut(design.width);
    for (e, (out, slope)) in (1..).zip(slopes.chunks_mut(used.len()).zip(&effects.slopes)) {
        // Measuring from one of its own values makes a constant slope exactly zero.
        let origin = first.map_or(0.0, |row| slope[row]);
        for ((out, value), used) in out.iter_mut().zip(*slope).zip(&*used) {
            *out = used * (value - origin);
        }
        shift[(e, 0)] = -origin;
    }
    let mean_products =
        Matrix::zeros(size, size).plus(1.0 / rows as f64, &design.times_transposed(&design));
    let whitener =
        mean_products.whitener(1e-12).map_err(|e| MixedError::RedundantSlope { slope: e - 1 })?;
    Ok((whitener.times(&design), whitener.times(&shift).transposed()))
}

/// Turns the rows of Zᵀ into those of Qᵀ by Gram–Schmidt within every group, and returns each R.
/// Where an effect adds no direction to a group, it becomes zero.
fn orthonormalise(vectors: &mut Matrix, group_of_row: &[usize], groups: usize) -> Stack {
    let products = |a: &[f64], b: &[f64]| {
        let mut sums = vec![0.0; groups];
        add_by_group(&mut sums, group_of_row, a.iter().zip(b).map(|(a, b)| a * b));
        sums
    };
    let mut factors = Stack::zeros(vectors.height, vectors.height, groups);
    for j in 0..vectors.height {
        let (done, rest) = vectors.values.split_at_mut(j * vectors.width);
        let vector = &mut rest[..vectors.width];
        let before = products(vector, vector);
        // The second pass restores the orthogonality that rounding takes from the first.
        for _ in 0..2 {
            for (i, earlier) in done.chunks(vectors.width).enumerate() {
                let overlaps = products(earlier, vector);
                subtract_by_group(vector, group_of_row, &overlaps, earlier);
                add_scaled(factors.entry_mut(i, j), 1.0, &overlaps);
            }
        }
        let mut scales = products(vector, vector);
        for ((scale, length), before) in scales.iter_mut().zip(factors.entry_mut(j, j)).zip(before)
        {
            let is_new = *scale > 1e-20 * before.max(1.0);
            (*length, *scale) =
                if is_new { (scale.sqrt(), scale.sqrt().recip()) } else { (0.0, 0.0) };
        }
        vector.iter_mut().zip(group_of_row).for_each(|(value, &group)| *value *= scales[group]);
    }
    factors
}
