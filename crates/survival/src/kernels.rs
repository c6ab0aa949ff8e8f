//! Loops that are compiled for each instruction set, and chosen at run time.

/// Runs `work`, which must be marked `#[inline(always)]`, with the processor's widest vectors.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Combines `term` of each pair, in independent lanes whose number does not depend on the processor.
#[inline(always)]
pub(crate) fn reduce(
    (a, b): (&[f64], &[f64]),
    identity: f64,
    term: impl Fn(f64, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    const LANES: usize = 16;
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [identity; LANES];
    for (a, b) in a.iter().zip(b) {
        for k in 0..LANES {
            lanes[k] = combine(lanes[k], term(a[k], b[k]));
        }
    }
    for ((lane, &a), &b) in lanes.iter_mut().zip(a_tail).zip(b_tail) {
        *lane = combine(*lane, term(a, b));
    }
    for half in [8, 4, 2, 1] {
        for k in 0..half {
            lanes[k] = combine(lanes[k], lanes[k + half]);
        }
    }
    lanes[0]
}

/// `Σ weight·value`. A value of weight zero may have overflowed, and still counts for nothing.
pub(crate) fn weighted_sum(weights: &[f64], values: &[f64]) -> f64 {
    let term = |weight: f64, value: f64| if weight == 0.0 { 0.0 } else { weight * value };
    vectorised(
        #[inline(always)]
        || reduce((weights, values), 0.0, term, |a, b| a + b),
    )
}

/// The greatest value among those of positive weight.
pub(crate) fn greatest(weights: &[f64], values: &[f64]) -> f64 {
    let term = |weight: f64, value: f64| if weight > 0.0 { value } else { f64::NEG_INFINITY };
    vectorised(
        #[inline(always)]
        || reduce((weights, values), f64::NEG_INFINITY, term, |a, b| if b > a { b } else { a }),
    )
}

/// `Σ coefficient·column`, for columns of the given length.
pub(crate) fn combine(columns: &[&[f64]], coefficients: &[f64], length: usize) -> Vec<f64> {
    let mut sum = vec![0.0; length];
    vectorised(
        #[inline(always)]
        || {
            for (column, coefficient) in columns.iter().zip(coefficients) {
                sum.iter_mut().zip(*column).for_each(|(sum, x)| *sum += coefficient * x);
            }
        },
    );
    sum
}

/// The greatest value less the least, among those of positive weight.
pub(crate) fn spread(weights: &[f64], values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    let high = greatest(weights, &values);
    values.iter_mut().for_each(|value| *value = -*value);
    high + greatest(weights, &values)
}
