//! Each group's rows, split into the span of its random effects and the rest.
//!
//! With `Z = QR` for a group, `V⁻¹ = (I − QQᵀ) + Q·M⁻¹·Qᵀ` where `M = I + RDRᵀ` has one row for
//! each random effect. So a vector matters only through its *coordinates* `Qᵀv` and what is left
//! *within* the group, and no sum of squares is found by cancellation.

use std::ops::Range;

use super::matrix::{Matrix, add_scaled, dot};
use super::{MixedError, RandomEffects};

/// Groups with the same R, which share all work on M. Without slopes: those of one size.
#[derive(Debug)]
pub(super) struct Pattern {
    pub factor: Matrix,
    pub slots: Range<usize>,
}

/// The groups that have rows in a sample. Each has a slot, and a vector of coordinates holds the
/// first effect of every slot, then the second, and so on.
#[derive(Debug)]
pub(super) struct Groups {
    pub patterns: Vec<Pattern>,
    /// The caller's number for the group in each slot.
    pub labels: Vec<usize>,
    /// How many rows are in the sample.
    pub rows: usize,
    /// How many dimensions no random effect reaches.
    pub within_dimensions: usize,
    /// Turns standardised random effects into the caller's.
    pub to_caller: Matrix,
    slot_of_row: Vec<usize>,
    /// Q for all groups, a row for each effect. It is zero for the rows left out.
    basis: Matrix,
}

impl Groups {
    /// Factorises each group's random-effects design over the `used` rows.
    pub fn new(effects: &RandomEffects, mut used: Vec<usize>) -> Result<Self, MixedError> {
        let (group_of_row, size) = (effects.group_of_row, effects.per_group());
        used.sort_by_key(|&row| group_of_row[row]);
        let members = Vec::from_iter(used.chunk_by(|&a, &b| group_of_row[a] == group_of_row[b]));
        if members.len() < 2 {
            return Err(MixedError::TooFewGroups);
        }
        let (design, to_caller) = standardise(effects, &used)?;

        let mut basis = Matrix::zeros(size, group_of_row.len());
        let mut ranks = vec![0; size];
        let mut factored = Vec::with_capacity(members.len());
        let mut start = 0;
        for rows in members {
            let mut own = Matrix::from_fn(size, rows.len(), |e, i| design[(e, start + i)]);
            let factor = orthonormalise(&mut own);
            for (e, values) in own.rows().enumerate() {
                rows.iter().zip(values).for_each(|(&row, &value)| basis[(e, row)] = value);
                ranks[e] += usize::from(factor[(e, e)] > 0.0);
            }
            factored.push((factor, rows));
            start += rows.len();
        }
        let within_dimensions = used.len().saturating_sub(ranks.iter().sum());
        if within_dimensions == 0 {
            return Err(MixedError::GroupsTooSmall { effects: size });
        }
        if let Some(slope) = ranks[1..].iter().position(|&rank| rank == 0) {
            return Err(MixedError::RedundantSlope { slope });
        }

        let bits = |value: &f64| value.to_bits();
        factored.sort_by(|a, b| a.0.values.iter().map(bits).cmp(b.0.values.iter().map(bits)));
        let mut patterns: Vec<Pattern> = Vec::new();
        let (mut labels, mut slot_of_row) = (Vec::new(), vec![0; group_of_row.len()]);
        for (slot, (factor, rows)) in factored.into_iter().enumerate() {
            match patterns.last_mut() {
                Some(last) if last.factor == factor => last.slots.end += 1,
                _ => patterns.push(Pattern { factor, slots: slot..slot + 1 }),
            }
            labels.push(group_of_row[rows[0]]);
            rows.iter().for_each(|&row| slot_of_row[row] = slot);
        }
        let rows = used.len();
        Ok(Self { patterns, labels, rows, within_dimensions, to_caller, slot_of_row, basis })
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// The number of random effects in each.
    pub fn effects(&self) -> usize {
        self.basis.height
    }

    /// Where one effect of a pattern's groups lies in a vector of coordinates.
    pub fn span(&self, pattern: &Pattern, effect: usize) -> Range<usize> {
        let start = effect * self.count();
        start + pattern.slots.start..start + pattern.slots.end
    }

    /// `Qᵀ·vector`, as a single row.
    pub fn coordinates(&self, vector: &[f64]) -> Matrix {
        let mut coordinates = Matrix::zeros(1, self.effects() * self.count());
        for (out, basis) in coordinates.values.chunks_mut(self.count()).zip(self.basis.rows()) {
            for ((&slot, basis), value) in self.slot_of_row.iter().zip(basis).zip(vector) {
                out[slot] += basis * value;
            }
        }
        coordinates
    }

    /// Takes `Q·coordinates` from `vector`.
    pub fn subtract(&self, coordinates: &Matrix, vector: &mut [f64]) {
        for (amounts, basis) in coordinates.values.chunks(self.count()).zip(self.basis.rows()) {
            for ((&slot, basis), value) in self.slot_of_row.iter().zip(basis).zip(&mut *vector) {
                *value -= basis * amounts[slot];
            }
        }
    }

    /// Leaves in `vector` its part within groups, zero outside the sample, and returns its
    /// coordinates.
    pub fn split(&self, vector: &mut [f64]) -> Matrix {
        for (value, &intercept) in vector.iter_mut().zip(self.basis.row(0)) {
            *value = if intercept == 0.0 { 0.0 } else { *value };
        }
        let coordinates = self.coordinates(vector);
        self.subtract(&coordinates, vector);
        coordinates
    }

    /// Multiplies each group's coordinates, in every row, by the matrix for its pattern.
    pub fn transform(&self, matrices: &[Matrix], coordinates: &Matrix) -> Matrix {
        let mut result = Matrix::zeros(coordinates.height, coordinates.width);
        for (out, from) in result.values.chunks_mut(coordinates.width).zip(coordinates.rows()) {
            for (pattern, matrix) in self.patterns.iter().zip(matrices) {
                for i in 0..self.effects() {
                    let out = &mut out[self.span(pattern, i)];
                    for (j, &scale) in matrix.row(i).iter().enumerate() {
                        add_scaled(out, scale, &from[self.span(pattern, j)]);
                    }
                }
            }
        }
        result
    }

    /// `M⁻¹` for each pattern and `log|V|`, where D is `root·rootᵀ`.
    pub fn precisions(&self, root: &Matrix) -> Result<(Vec<Matrix>, f64), MixedError> {
        let mut precisions = Vec::with_capacity(self.patterns.len());
        let mut log_determinant = 0.0;
        for Pattern { factor, slots } in &self.patterns {
            let spread = factor.times(root);
            let mut covariance = spread.times_transposed(&spread);
            (0..self.effects()).for_each(|e| covariance[(e, e)] += 1.0);
            // This fails only if the noise is lost in the rounding of the random effects.
            let whitener = covariance.whitener(0.0).map_err(|_| MixedError::PerfectFit)?;
            let diagonal: f64 = (0..self.effects()).map(|e| whitener[(e, e)]).product();
            log_determinant -= 2.0 * slots.len() as f64 * diagonal.ln();
            precisions.push(whitener.transposed().times(&whitener));
        }
        Ok((precisions, log_determinant))
    }

    /// `RᵀM⁻¹` for each pattern, which takes a vector's coordinates to `ZᵀV⁻¹` times it.
    pub fn loadings(&self, precisions: &[Matrix]) -> Vec<Matrix> {
        let loading =
            |(pattern, precision): (&Pattern, _)| pattern.factor.transposed().times(precision);
        self.patterns.iter().zip(precisions).map(loading).collect()
    }
}

/// The intercept and slopes over the `used` rows, made uncorrelated with a mean square of one so
/// that their units cannot matter, and the matrix that takes their effects to the caller's units.
fn standardise(effects: &RandomEffects, used: &[usize]) -> Result<(Matrix, Matrix), MixedError> {
    let (size, rows) = (effects.per_group(), used.len() as f64);
    let mut design = Matrix::from_fn(size, used.len(), |_, _| 1.0);
    let mut shift = Matrix::identity(size);
    for (e, slope) in (1..).zip(&effects.slopes) {
        // Measuring from one of its own values makes a constant slope exactly zero.
        let origin = slope[used[0]];
        design.row_mut(e).iter_mut().zip(used).for_each(|(z, &row)| *z = slope[row] - origin);
        shift[(e, 0)] = -origin;
    }
    let mean_products =
        Matrix::zeros(size, size).plus(1.0 / rows, &design.times_transposed(&design));
    let whitener =
        mean_products.whitener(1e-12).map_err(|e| MixedError::RedundantSlope { slope: e - 1 })?;
    Ok((whitener.times(&design), whitener.times(&shift).transposed()))
}

/// Turns the rows of Zᵀ into those of Qᵀ by Gram–Schmidt, and returns R. A row that adds no
/// direction becomes zero.
fn orthonormalise(vectors: &mut Matrix) -> Matrix {
    let mut factor = Matrix::zeros(vectors.height, vectors.height);
    for j in 0..vectors.height {
        let (done, rest) = vectors.values.split_at_mut(j * vectors.width);
        let vector = &mut rest[..vectors.width];
        let length = dot(vector, vector).sqrt();
        // The second pass restores the orthogonality that rounding takes from the first.
        for _ in 0..2 {
            for (i, earlier) in done.chunks(vectors.width).enumerate() {
                let overlap = dot(earlier, vector);
                add_scaled(vector, -overlap, earlier);
                factor[(i, j)] += overlap;
            }
        }
        let left = dot(vector, vector).sqrt();
        if left > 1e-10 * length.max(1.0) {
            vector.iter_mut().for_each(|value| *value /= left);
            factor[(j, j)] = left;
        } else {
            vector.fill(0.0);
        }
    }
    factor
}
