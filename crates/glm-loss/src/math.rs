//! Branch-free elementary functions, which the compiler can vectorise where it cannot the
//! standard library's.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// Adding this rounds a small float to an integer, which it leaves in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// ln 2 with enough trailing zeros that its product with any exponent is exact.
const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
const LN_2_TAIL: f64 = (LN_2 - LN_2_HEAD) + 2.319_046_813_846_299_6e-17;

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

const INVERSE_ODDS: [f64; 10] = {
    let (mut series, mut k) = ([1.0; 10], 1);
    while k < series.len() {
        series[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// Horner's rule on pairs of coefficients, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let pair = |k: usize| coefficients[2 * k] + coefficients[2 * k + 1] * x;
    let mut sum = pair(N / 2 - 1);
    for k in (0..N / 2 - 1).rev() {
        sum = sum * (x * x) + pair(k);
    }
    sum
}

/// `eˣ` to within 1e-15 relatively. It saturates at `e^±708` and so never overflows.
///
/// Use it in a [`Loss`](crate::Loss) of your own to have that loss vectorised.
///
/// ```
/// assert!((glm_loss::exp(1.0) - std::f64::consts::E).abs() < 1e-15);
/// ```
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-708.0, 708.0);
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let rest = (x - exponent * LN_2_HEAD) - exponent * LN_2_TAIL;
    let power_of_two = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial(&INVERSE_FACTORIALS, rest) * power_of_two
}

/// The natural logarithm of a positive, normal number, to within 1e-15 times the greater of its
/// size and 1. Any other argument gives a meaningless result.
///
/// ```
/// assert!((glm_loss::ln(10.0) - std::f64::consts::LN_10).abs() < 1e-15);
/// ```
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let exponent = f64::from_bits(ROUNDER.to_bits() | x.to_bits() >> 52) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits(x.to_bits() & FRACTION | 1.0_f64.to_bits());
    exponent * LN_2 + ln_1p_unit(mantissa - 1.0)
}

/// `ln(1 + x)` for `x` in [0, 1], by the series of artanh around 1 or 2, whichever is nearer.
#[inline(always)]
pub(crate) fn ln_1p_unit(x: f64) -> f64 {
    let (shift, base) = if x > SQRT_2 - 1.0 { (1.0, LN_2) } else { (0.0, 0.0) };
    let ratio = (x - shift) / (x + 2.0 + shift);
    base + 2.0 * ratio * polynomial(&INVERSE_ODDS, ratio * ratio)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in -70_000..=70_000 {
            let x = f64::from(step) * 0.010_1;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "at {x}");
        }
        assert!(exp(1e9).is_finite() && exp(-1e9) > 0.0 && exp(f64::NAN).is_nan());
    }

    #[test]
    fn ln_matches_the_standard_library() {
        for x in (-70_000..=70_000).map(|step| (f64::from(step) * 0.010_1).exp()) {
            assert!((ln(x) - x.ln()).abs() < 1e-15 * x.ln().abs().max(1.0), "at {x}");
        }
    }

    #[test]
    fn ln_1p_matches_the_standard_library() {
        for x in (1..=10_000).map(|step| f64::from(step) * 1e-4).chain([1e-300, 1e-12]) {
            assert!((ln_1p_unit(x) / x.ln_1p() - 1.0).abs() < 1e-15, "at {x}");
        }
    }
}
