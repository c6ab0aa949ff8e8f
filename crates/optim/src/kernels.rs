//! Vector kernels on slices, compiled for each instruction set and chosen at run time.
//!
//! They take columns as separate slices, so that any subset of a caller's matrix is used in place.
//! Each result is summed in an order that depends on the slices' length alone.

use faer::{Mat, MatRef};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// Defines a function whose body gets the best [`Simd`] token that the processor allows.
macro_rules! kernel {
    (
        $(#[$meta:meta])*
        fn $name:ident<$life:lifetime>($simd:ident: $token:ident $(, $argument:ident: $kind:ty)* $(,)?)
            -> $output:ty $body:block
    ) => {
        $(#[$meta])*
        #[inline]
        pub(crate) fn $name<$life>($($argument: $kind),*) -> $output {
            struct Call<$life> { $($argument: $kind),* }
            impl<$life> pulp::WithSimd for Call<$life> {
                type Output = $output;
                #[inline(always)]
                fn with_simd<$token: pulp::Simd>(self, $simd: $token) -> $output {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            pulp::Arch::new().dispatch(Call { $($argument),* })
        }
    };
}
pub(crate) use kernel;

/// Entries of a matrix that make a task worth handing to another thread.
pub(crate) const TASK_SIZE: usize = 100_000;

#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
    let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
        }
    }
    let mut sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    for (&a, &b) in a.iter().zip(b) {
        sum = simd.mul_add_e_f64s(a, b, sum);
    }
    a_tail.iter().zip(b_tail).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
}

/// `out += Σₖ scales[k]·columns[k]`, reading `out` once.
#[inline(always)]
pub(crate) fn add_scaled_with<S: Simd, const N: usize>(
    simd: S,
    out: &mut [f64],
    scales: [f64; N],
    columns: [&[f64]; N],
) {
    let length = out.len();
    let (head, tail) = S::as_mut_simd_f64s(out);
    let mut splats = [simd.splat_f64s(0.0); N];
    let mut heads: [&[S::f64s]; N] = [&[]; N];
    for k in 0..N {
        splats[k] = simd.splat_f64s(scales[k]);
        heads[k] = &S::as_simd_f64s(columns[k]).0[..head.len()];
    }
    for i in 0..head.len() {
        let mut sum = head[i];
        for k in 0..N {
            sum = simd.mul_add_e_f64s(splats[k], heads[k][i], sum);
        }
        head[i] = sum;
    }
    for (out, i) in tail.iter_mut().rev().zip((0..length).rev()) {
        for k in 0..N {
            *out += scales[k] * columns[k][i];
        }
    }
}

kernel! {
    /// `aᵀb`, for slices of one length.
    fn dot<'a>(simd: S, a: &'a [f64], b: &'a [f64]) -> f64 {
        dot_with(simd, a, b)
    }
}

kernel! {
    /// `out += scale·x`.
    fn add_scaled<'a>(simd: S, out: &'a mut [f64], scale: f64, x: &'a [f64]) -> () {
        add_scaled_with(simd, out, [scale], [x]);
    }
}

kernel! {
    /// `out += scale·a·b`, entry by entry.
    fn add_products<'a>(_simd: S, out: &'a mut [f64], scale: f64, a: &'a [f64], b: &'a [f64]) -> () {
        out.iter_mut().zip(a).zip(b).for_each(|((out, a), b)| *out += scale * a * b);
    }
}

kernel! {
    /// `out += Σ scale·column[first_row..]`.
    fn combine<'a>(
        simd: S,
        out: &'a mut [f64],
        first_row: usize,
        terms: &'a [(f64, &'a [f64])],
    ) -> () {
        let (fours, rest) = terms.as_chunks::<4>();
        for &[(a, w), (b, x), (c, y), (d, z)] in fours {
            let columns = [&w[first_row..], &x[first_row..], &y[first_row..], &z[first_row..]];
            add_scaled_with(simd, out, [a, b, c, d], columns);
        }
        for &(scale, column) in rest {
            add_scaled_with(simd, out, [scale], [&column[first_row..]]);
        }
    }
}

kernel! {
    /// Multiplies by the weights, and returns the sum. A row of weight zero may have overflowed,
    /// and still counts for nothing.
    fn weigh<'a>(simd: S, values: &'a mut [f64], weights: &'a [f64]) -> f64 {
        let ((x, x_tail), (w, w_tail)) = (S::as_mut_simd_f64s(values), S::as_simd_f64s(weights));
        let zero = simd.splat_f64s(0.0);
        let (mut total, mut other) = (zero, zero);
        for (x, &w) in x.iter_mut().zip(w) {
            *x = simd.select_f64s(simd.greater_than_f64s(w, zero), simd.mul_f64s(*x, w), zero);
            (total, other) = (other, simd.add_f64s(total, *x));
        }
        for (x, &w) in x_tail.iter_mut().zip(w_tail) {
            *x = if w > 0.0 { *x * w } else { 0.0 };
        }
        simd.reduce_sum_f64s(simd.add_f64s(total, other)) + x_tail.iter().sum::<f64>()
    }
}

kernel! {
    /// `Σ weight·|value|`.
    fn weighted_norm<'a>(simd: S, values: &'a [f64], weights: &'a [f64]) -> f64 {
        let ((x, x_tail), (w, w_tail)) = (S::as_simd_f64s(values), S::as_simd_f64s(weights));
        let (mut total, mut other) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for (&x, &w) in x.iter().zip(w) {
            (total, other) = (other, simd.mul_add_e_f64s(simd.abs_f64s(x), w, total));
        }
        let rest = x_tail.iter().zip(w_tail).map(|(x, w)| w * x.abs());
        simd.reduce_sum_f64s(simd.add_f64s(total, other)) + rest.sum::<f64>()
    }
}

kernel! {
    /// The sum of the values.
    fn sum<'a>(simd: S, values: &'a [f64]) -> f64 {
        let (head, tail) = S::as_simd_f64s(values);
        let mut total = simd.splat_f64s(0.0);
        for &x in head {
            total = simd.add_f64s(total, x);
        }
        simd.reduce_sum_f64s(total) + tail.iter().sum::<f64>()
    }
}

kernel! {
    /// The least and greatest value, or `None` if any is not finite.
    fn range<'a>(simd: S, values: &'a [f64]) -> Option<(f64, f64)> {
        let (head, tail) = S::as_simd_f64s(values);
        let zero = simd.splat_f64s(0.0);
        let (mut low, mut high) = (simd.splat_f64s(f64::MAX), simd.splat_f64s(f64::MIN));
        // Zero times anything but a finite number is NaN.
        let mut poison = zero;
        for &x in head {
            (low, high) = (simd.min_f64s(low, x), simd.max_f64s(high, x));
            poison = simd.or_f64s(poison, simd.mul_f64s(zero, x));
        }
        let start = (simd.reduce_min_f64s(low), simd.reduce_max_f64s(high));
        let finite = simd.reduce_sum_f64s(poison) == 0.0 && tail.iter().all(|x| x.is_finite());
        finite.then(|| tail.iter().fold(start, |(low, high), &x| (low.min(x), high.max(x))))
    }
}

kernel! {
    /// `Σ weight·((value − centre)·scale)²`.
    fn squares_about<'a>(
        simd: S,
        values: &'a [f64],
        weights: &'a [f64],
        centre: f64,
        scale: f64,
    ) -> f64 {
        let ((x, x_tail), (w, w_tail)) = (S::as_simd_f64s(values), S::as_simd_f64s(weights));
        let (centres, scales) = (simd.splat_f64s(centre), simd.splat_f64s(scale));
        // Swapping two totals lets consecutive additions overlap.
        let (mut total, mut other) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for (&x, &w) in x.iter().zip(w) {
            let t = simd.mul_f64s(simd.sub_f64s(x, centres), scales);
            (total, other) = (other, simd.mul_add_e_f64s(simd.mul_f64s(w, t), t, total));
        }
        let rest = x_tail.iter().zip(w_tail).map(|(x, w)| w * ((x - centre) * scale).powi(2));
        simd.reduce_sum_f64s(simd.add_f64s(total, other)) + rest.sum::<f64>()
    }
}

/// [`dot`] for slices that are mostly too short to repay a choice of instructions.
#[inline]
pub(crate) fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The Euclidean length of a short vector.
#[inline]
pub(crate) fn length(values: &[f64]) -> f64 {
    short_dot(values, values).sqrt()
}

/// `a·b`, entry by entry.
pub(crate) fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// [`combine`] on all threads, if there is enough to share.
pub(crate) fn parallel_combine(out: &mut [f64], terms: &[(f64, &[f64])]) {
    if terms.len() * out.len() < 2 * TASK_SIZE {
        return combine(out, 0, terms);
    }
    // Whole vectors to a task, so that the split does not change the rounding.
    let rows = out.len().div_ceil(rayon::current_num_threads()).min(2048).next_multiple_of(64);
    let tasks = out.par_chunks_mut(rows).enumerate();
    tasks.for_each(|(task, out)| combine(out, task * rows, terms));
}

/// Sets `out[i·right.len() + k]` to `left[i]ᵀ·right[k]`.
pub(crate) fn products(left: &[&[f64]], right: &[&[f64]], out: &mut [f64]) {
    out.fill(0.0);
    if !right.is_empty() {
        Arch::new().dispatch(Products { left, right, out });
    }
}

/// [`products`] on all threads, if there is enough to share.
pub(crate) fn parallel_products(left: &[&[f64]], right: &[&[f64]], out: &mut [f64]) {
    let (width, length) = (right.len(), right.first().map_or(0, |vector| vector.len()));
    // With several vectors the work is no longer bound by memory, and each entry costs less.
    let per_task = (TASK_SIZE / (length * width.div_ceil(2)).max(1)).max(1).next_multiple_of(4);
    if left.len() < 2 * per_task || width == 0 {
        return products(left, right, out);
    }
    let per_task =
        per_task.max(left.len().div_ceil(4 * rayon::current_num_threads()).next_multiple_of(4));
    let tasks = left.par_chunks(per_task).zip(out.par_chunks_mut(per_task * width));
    tasks.for_each(|(left, out)| products(left, right, out));
}

/// [`parallel_products`] as a matrix, with the right vectors in batches that the cache holds.
pub(crate) fn all_products<'a>(
    left: impl Iterator<Item = &'a [f64]>,
    right: &[Vec<f64>],
) -> Mat<f64> {
    const BATCH: usize = 48;
    let left = Vec::from_iter(left);
    let mut all = Mat::zeros(left.len(), right.len());
    for (index, batch) in right.chunks(BATCH).enumerate() {
        let mut out = vec![0.0; left.len() * batch.len()];
        parallel_products(&left, &Vec::from_iter(batch.iter().map(Vec::as_slice)), &mut out);
        let own = MatRef::from_row_major_slice(&out, left.len(), batch.len());
        all.subcols_mut(index * BATCH, batch.len()).copy_from(own);
    }
    all
}

struct Products<'a> {
    left: &'a [&'a [f64]],
    right: &'a [&'a [f64]],
    out: &'a mut [f64],
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, right, out } = self;
        let (length, width) = (right[0].len(), right.len());
        // Four left blocks stay in the first cache while the right ones stream from the second.
        let block = if width > 3 { 512 } else { 8192 };
        for start in (0..length).step_by(block) {
            let rows = start..length.min(start + block);
            for (left, out) in left.chunks(4).zip(out.chunks_mut(4 * width)) {
                // A short group repeats its last column, and the extra results go unused.
                let four = [0, 1, 2, 3].map(|i: usize| &left[i.min(left.len() - 1)][rows.clone()]);
                for (group, right) in right.chunks(3).enumerate() {
                    let out = &mut out[3 * group..];
                    match right.len() {
                        3 => tile::<S, 3>(simd, four, right, start, out, width),
                        2 => tile::<S, 2>(simd, four, right, start, out, width),
                        _ => tile::<S, 1>(simd, four, right, start, out, width),
                    }
                }
            }
        }
    }
}

/// Adds a 4 × N block of products, held in registers, to the rows of `out`.
#[inline(always)]
fn tile<S: Simd, const N: usize>(
    simd: S,
    left: [&[f64]; 4],
    right: &[&[f64]],
    first_row: usize,
    out: &mut [f64],
    stride: usize,
) {
    let length = left[0].len();
    let steps = length / S::F64_LANES;
    let mut a: [&[S::f64s]; 4] = [&[]; 4];
    let mut b: [&[S::f64s]; N] = [&[]; N];
    for i in 0..4 {
        a[i] = &S::as_simd_f64s(left[i]).0[..steps];
    }
    for k in 0..N {
        b[k] = &S::as_simd_f64s(&right[k][first_row..]).0[..steps];
    }
    let mut sums = [[simd.splat_f64s(0.0); N]; 4];
    for step in 0..steps {
        for i in 0..4 {
            for k in 0..N {
                sums[i][k] = simd.mul_add_e_f64s(a[i][step], b[k][step], sums[i][k]);
            }
        }
    }
    let mut totals = [[0.0; N]; 4];
    for i in 0..4 {
        for k in 0..N {
            totals[i][k] = simd.reduce_sum_f64s(sums[i][k]);
        }
    }
    for row in steps * S::F64_LANES..length {
        for i in 0..4 {
            for k in 0..N {
                totals[i][k] += left[i][row] * right[k][first_row + row];
            }
        }
    }
    for (out, totals) in out.chunks_mut(stride).zip(totals) {
        for k in 0..N {
            out[k] += totals[k];
        }
    }
}
