//! A one-byte copy of the design that bounds every column's product with a vector.
//!
//! Checking optimality means one pass over the design for each point of a path, and on wide data
//! that pass waits on memory. The sketch is an eighth of the size and its products are exact
//! integers, so its error has a strict bound. Columns that the bound cannot clear are then
//! computed in full, which makes the verdict the one that a full pass would give.

use rayon::prelude::*;

use super::{Column, Design, Extent};
use crate::Sample;
use crate::kernels::{self, TASK_SIZE, kernel};

/// The largest code.
const LEVELS: f64 = 127.0;
/// Columns are padded with zeros to a whole number of these.
const LANES: usize = 16;
/// Columns whose codes are interleaved, so that a pass reads memory as one stream.
const GROUP: usize = 4;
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
        // A sparse column's codes stay at zero, so its step is its whole range.
        let scale = |(extent, column): (&Extent, &Column)| {
            let step = extent.half_width * if column.is_dense() { 1.0 / LEVELS } else { 2.0 };
            (extent.middle, step.max(f64::MIN_POSITIVE))
        };
        let middles_and_steps = Vec::from_iter(extents.zip(&design.columns).map(scale));
        let mut codes = vec![0; stride * design.covariates().next_multiple_of(GROUP)];
        let groups = design.columns.par_chunks(GROUP).zip(middles_and_steps.par_chunks(GROUP));
        (codes.par_chunks_mut(GROUP * stride).zip(groups))
            .with_min_len(TASK_SIZE.div_ceil(GROUP * stride))
            .for_each_init(
                || vec![0; stride],
                |own, (codes, (columns, scales))| {
                    for (k, (column, &(middle, step))) in columns.iter().zip(scales).enumerate() {
                        let Column::Dense(values) = column else { continue };
                        encode(own, values, middle, 1.0 / step);
                        let slots = codes.as_chunks_mut::<LANES>().0[k..].iter_mut().step_by(GROUP);
                        slots.zip(own.as_chunks().0).for_each(|(slot, piece)| *slot = *piece);
                    }
                },
            );
        Self { codes, stride, middles_and_steps }
    }

    /// The covariates whose standardised product with `vector` may exceed `level` times their weight.
    pub(crate) fn candidates(
        &self,
        sample: &Sample,
        vector: &[f64],
        level: f64,
        weights: &[f64],
    ) -> Vec<usize> {
        self.scan(sample, vector, |first, estimates| {
            let excess = |((estimate, error), weight): (&(f64, f64), &f64)| {
                estimate.abs() + error - level * weight
            };
            let excesses = estimates.iter().zip(&weights[first..]).map(excess);
            (first..).zip(excesses).filter(|column| column.1 > 0.0).map(|column| column.0).collect()
        })
    }

    /// Each covariate's standardised product with `vector`, and the most by which it is wrong.
    pub(crate) fn estimates(&self, sample: &Sample, vector: &[f64]) -> Vec<(f64, f64)> {
        self.scan(sample, vector, |_, estimates| estimates)
    }

    /// Joins what `digest` makes of each run of estimates, given the run's first column.
    fn scan<T: Send + Clone>(
        &self,
        sample: &Sample,
        vector: &[f64],
        digest: impl Fn(usize, Vec<(f64, f64)>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let probe = Probe::new(vector, self.stride);
        let per_task = (8 * TASK_SIZE).div_ceil(self.stride).next_multiple_of(GROUP);
        let search = |(task, codes): (usize, &[i8])| {
            let mut products = vec![0; codes.len() / self.stride];
            integer_products(codes, &probe.codes, &mut products);
            let first = task * per_task;
            let scaling = sample.centres[first..].iter().zip(&sample.inverse_scales[first..]);
            let columns = self.middles_and_steps[first..].iter().zip(scaling);
            let estimates =
                products.into_iter().zip(columns).map(|(product, (&(middle, step), scaling))| {
                    let (centre, scale) = scaling;
                    let estimate =
                        step * probe.step * f64::from(product) + (middle - centre) * probe.sum;
                    (estimate * scale, step * probe.slack * scale)
                });
            // Collecting first lets the arithmetic vectorise.
            digest(first, estimates.collect())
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
    let (probe, out) = (probe.as_chunks().0, out.as_chunks_mut().0);
    let groups = codes.as_chunks().0.as_chunks().0.chunks_exact(probe.len());
    // The compiler does not find AVX2's paired multiply-add by itself.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(
            #[inline(always)]
            || {
                for (out, group) in out.iter_mut().zip(groups) {
                    *out = avx2_products(simd, group, probe);
                }
            },
        );
    }
    out.iter_mut().zip(groups).for_each(|(out, group)| *out = portable_products(group, probe));
}

type Group = [[[i8; LANES]; GROUP]];

fn portable_products(group: &Group, probe: &[[i16; LANES]]) -> [i32; GROUP] {
    let mut sums = [0; GROUP];
    for (pieces, probe) in group.iter().zip(probe) {
        for (sum, piece) in sums.iter_mut().zip(pieces) {
            *sum +=
                piece.iter().zip(probe).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>();
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn avx2_products(simd: pulp::x86::V3, group: &Group, probe: &[[i16; LANES]]) -> [i32; GROUP] {
    use bytemuck::cast;

    let mut sums = [simd.splat_i32x8(0); GROUP];
    for (pieces, &probe) in group.iter().zip(probe) {
        for k in 0..GROUP {
            let wide = simd.convert_i8x16_to_i16x16(cast(pieces[k]));
            let pairs = simd.multiply_wrapping_add_adjacent_i16x16(wide, cast(probe));
            sums[k] = simd.wrapping_add_i32x8(sums[k], pairs);
        }
    }
    let first = simd.avx2._mm256_hadd_epi32(cast(sums[0]), cast(sums[1]));
    let second = simd.avx2._mm256_hadd_epi32(cast(sums[2]), cast(sums[3]));
    let [low, high]: [[i32; GROUP]; 2] = cast(simd.avx2._mm256_hadd_epi32(first, second));
    std::array::from_fn(|k| low[k].wrapping_add(high[k]))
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
            let design = Design::from_column_major(matrix, 37).unwrap();
            let sample = Sample::new(&design, crate::Rows { response: vector, ..Default::default() }, true).unwrap();
            let sketch = Sketch::new(&design);
            let probe = Probe::new(vector, sketch.stride).codes;
            let mut products = [0; 2 * GROUP];
            integer_products(&sketch.codes, &probe, &mut products);
            let portable = portable_products(sketch.codes.as_chunks().0.as_chunks().0, probe.as_chunks().0);
            prop_assert_eq!(&products[..GROUP], portable);

            let exact = (0..7).map(|j| kernels::dot(&sample.column(j), vector).abs());
            let just_under = Vec::from_iter(exact.clone().map(|size| size * (1.0 - 1e-9)));
            prop_assert_eq!(sketch.candidates(&sample, vector, 1.0, &just_under), Vec::from_iter(0..7));
            let margin = 0.1 * vector.iter().map(|value| value.abs()).sum::<f64>();
            let well_over = Vec::from_iter(exact.map(|size| size + margin));
            prop_assert!(sketch.candidates(&sample, vector, 1.0, &well_over).is_empty());
        }
    }
}
