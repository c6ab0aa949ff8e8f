//! A one-byte copy of the design that bounds every column's product with a vector.
//!
//! Checking optimality means one pass over the design for each point of a path, and on wide data
//! that pass waits on memory. The sketch is an eighth of the size and its products are exact
//! integers, so its error has a strict bound. Columns that the bound cannot clear are then
//! computed in full, which makes the verdict the one that a full pass would give.

use rayon::prelude::*;

use super::Design;
use crate::kernels::{self, TASK_SIZE, kernel};

/// The largest code.
const LEVELS: f64 = 127.0;
/// Columns are padded with zeros to a whole number of these.
const LANES: usize = 16;
/// Adding this rounds a small float to an integer, which it leaves in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Each entry as `middle + step·code`, wrong by at most half a step.
#[derive(Debug)]
pub(crate) struct Sketch {
    codes: Vec<i8>,
    stride: usize,
    middles_and_steps: Vec<(f64, f64)>,
}

impl Sketch {
    pub(super) fn new(design: &Design) -> Self {
        let stride = design.rows.next_multiple_of(LANES);
        let extents = design.extents[..design.covariates()].iter();
        let middles_and_steps: Vec<_> =
            extents.map(|e| (e.middle, (e.half_width / LEVELS).max(f64::MIN_POSITIVE))).collect();
        let mut codes = vec![0; stride * design.covariates()];
        (codes.par_chunks_mut(stride).zip(&design.columns).zip(&middles_and_steps))
            .with_min_len(TASK_SIZE.div_ceil(stride))
            .for_each(|((codes, column), &(middle, step))| {
                encode(codes, column.values(), middle, 1.0 / step);
            });
        Self { codes, stride, middles_and_steps }
    }

    /// The covariates `j` for which `|(xⱼ − centres[j])ᵀ·vector|` may exceed `limit(j)`. Those
    /// with an infinite limit are not read.
    pub(crate) fn suspects(
        &self,
        vector: &[f64],
        centres: &[f64],
        limit: impl Fn(usize) -> f64 + Sync,
    ) -> Vec<usize> {
        let probe = Probe::new(vector, self.stride);
        let per_task = (8 * TASK_SIZE).div_ceil(self.stride).next_multiple_of(4);
        let search = |(task, codes): (usize, &[i8])| {
            let mut products = vec![0; codes.len() / self.stride];
            integer_products(codes, &probe.codes, &mut products);
            let first = task * per_task;
            let columns = self.middles_and_steps[first..].iter().zip(&centres[first..]);
            let mut found = Vec::new();
            for ((j, product), (&(middle, step), centre)) in (first..).zip(products).zip(columns) {
                let estimate =
                    step * probe.step * f64::from(product) + (middle - centre) * probe.sum;
                if estimate.abs() + step * probe.slack > limit(j) {
                    found.push(j);
                }
            }
            found
        };
        if self.middles_and_steps.len() <= per_task {
            return search((0, &self.codes));
        }
        let tasks = self.codes.par_chunks(per_task * self.stride).enumerate();
        tasks.map(search).collect::<Vec<_>>().concat()
    }
}

/// A vector in 16-bit codes, scaled so that no product with a column overflows 32 bits.
struct Probe {
    codes: Vec<i16>,
    step: f64,
    sum: f64,
    /// The most by which a product can be wrong, in steps of the column.
    slack: f64,
}

impl Probe {
    fn new(vector: &[f64], stride: usize) -> Self {
        let sizes: Vec<f64> = vector.iter().map(|value| value.abs()).collect();
        let norm = kernels::sum(&sizes);
        let largest = kernels::range(&sizes).map_or(f64::INFINITY, |range| range.1);
        // Rounding at most doubles a value, so the codes' ℓ1 norm is within 2·norm/step.
        let step = (largest / f64::from(i16::MAX))
            .max(2.0 * norm * LEVELS / f64::from(i32::MAX))
            .max(f64::MIN_POSITIVE);
        let mut codes = vec![0; stride];
        let scale = 1.0 / step;
        for (code, value) in codes.iter_mut().zip(vector) {
            *code = (value * scale + ROUNDER).to_bits() as i16;
        }
        let rounding = 0.5 * step * vector.len() as f64;
        // The extra hundredth covers floating-point error in the codes and the estimate.
        let slack = 0.51 * norm + LEVELS * rounding;
        Self { codes, step, sum: kernels::sum(vector), slack }
    }
}

kernel! {
    fn encode<'a>(_simd: S, codes: &'a mut [i8], values: &'a [f64], middle: f64, scale: f64) -> () {
        for (code, value) in codes.iter_mut().zip(values) {
            *code = ((value - middle) * scale + ROUNDER).to_bits() as i8;
        }
    }
}

/// Multiplies each column of `codes` by `probe`.
fn integer_products(codes: &[i8], probe: &[i16], out: &mut [i32]) {
    let done = wide_products(codes, probe, out);
    for (out, column) in out.iter_mut().zip(codes.chunks_exact(probe.len())).skip(done) {
        *out = column.iter().zip(probe).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
    }
}

/// Does as many columns as it can with AVX2, whose paired multiply-add the compiler does not find
/// by itself, and returns their number.
#[cfg(target_arch = "x86_64")]
fn wide_products(codes: &[i8], probe: &[i16], out: &mut [i32]) -> usize {
    use bytemuck::cast;

    let Some(simd) = pulp::x86::V3::try_new() else { return 0 };
    let probe = probe.as_chunks::<LANES>().0;
    let groups = codes.as_chunks::<LANES>().0.chunks_exact(4 * probe.len());
    simd.vectorize(
        #[inline(always)]
        || {
            for (out, group) in out.as_chunks_mut::<4>().0.iter_mut().zip(groups) {
                let columns = [0, 1, 2, 3].map(|k| &group[k * probe.len()..][..probe.len()]);
                let mut sums = [simd.splat_i32x8(0); 4];
                for (step, &probe) in probe.iter().enumerate() {
                    for k in 0..4 {
                        let wide = simd.convert_i8x16_to_i16x16(cast(columns[k][step]));
                        let pairs = simd.multiply_wrapping_add_adjacent_i16x16(wide, cast(probe));
                        sums[k] = simd.wrapping_add_i32x8(sums[k], pairs);
                    }
                }
                let add = |a, b| simd.avx2._mm256_hadd_epi32(a, b);
                let halves =
                    add(add(cast(sums[0]), cast(sums[1])), add(cast(sums[2]), cast(sums[3])));
                let [low, high]: [[i32; 4]; 2] = cast(halves);
                *out = [0, 1, 2, 3].map(|k| low[k].wrapping_add(high[k]));
            }
        },
    );
    out.len() / 4 * 4
}

#[cfg(not(target_arch = "x86_64"))]
fn wide_products(_: &[i8], _: &[i16], _: &mut [i32]) -> usize {
    0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_column_over_its_limit_is_cleared(
            values in prop::collection::vec(prop_oneof![9 => -1.0..1.0, 1 => -1e3..1e4], 8 * 37),
            unit in prop_oneof![Just(1.0), Just(1e-100), Just(1e100)],
        ) {
            let values: Vec<f64> = values.iter().map(|value| value * unit).collect();
            let (vector, matrix) = values.split_at(37);
            let sketch = Sketch::new(&Design::from_column_major(matrix, 37).unwrap());
            let exact = |j: usize| {
                matrix[37 * j..].iter().zip(vector).map(|(x, r)| (x - unit) * r).sum::<f64>().abs()
            };
            let found = sketch.suspects(vector, &[unit; 7], |j| exact(j) * (1.0 - 1e-12));
            prop_assert_eq!(found, Vec::from_iter(0..7));
            let far = 1e4 * unit * vector.iter().map(|r| r.abs()).sum::<f64>() / 100.0;
            prop_assert!(sketch.suspects(vector, &[unit; 7], |j| exact(j) + far).is_empty());
        }
    }
}
