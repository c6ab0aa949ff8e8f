//! Arithmetic on several subjects at once, which the compiler turns into vector instructions.

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Sub, SubAssign};

/// Subjects that are integrated together.
pub(crate) const WIDTH: usize = 8;

/// A number for each of them.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lanes(pub [f64; WIDTH]);

pub(crate) const ZERO: Lanes = Lanes::all(0.0);

impl Lanes {
    #[inline(always)]
    pub const fn all(value: f64) -> Self {
        Self([value; WIDTH])
    }

    /// One visit of values that are stored visit by visit.
    #[inline(always)]
    pub fn at(values: &[f64], visit: usize) -> Self {
        Self(values.as_chunks().0[visit])
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        for lane in 0..WIDTH {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        self.zip(self, |value, _| change(value))
    }

    /// The product with a probability, which is zero where that is, even if `self` overflowed.
    #[inline(always)]
    pub fn weighted(self, probability: Self) -> Self {
        self.zip(probability, |value, chance| if chance > 0.0 { chance * value } else { 0.0 })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $symbol:tt),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, |a, b| a $symbol b)
            }
        }

        impl $name<f64> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.map(|a| a $symbol other)
            }
        }
    )*};
}

operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Lanes {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

#[inline(always)]
pub(crate) fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = ZERO;
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

#[inline(always)]
pub(crate) fn add_scaled(out: &mut [Lanes], scale: Lanes, values: &[Lanes]) {
    for (out, &value) in out.iter_mut().zip(values) {
        *out += scale * value;
    }
}

/// Each subject's vectors of one length: a row for each visit, or a square matrix.
#[derive(Debug, Clone, Default)]
pub(crate) struct Vectors {
    pub length: usize,
    pub values: Vec<Lanes>,
}

impl Index<usize> for Vectors {
    type Output = [Lanes];

    #[inline(always)]
    fn index(&self, row: usize) -> &[Lanes] {
        &self.values[row * self.length..][..self.length]
    }
}

impl IndexMut<usize> for Vectors {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [Lanes] {
        &mut self.values[row * self.length..][..self.length]
    }
}

impl Vectors {
    /// Becomes `count` vectors of zeros, in the memory that it has.
    #[inline(always)]
    pub fn reset(&mut self, count: usize, length: usize) {
        self.length = length;
        self.values.clear();
        self.values.resize(count * length, ZERO);
    }

    /// Replaces a positive definite matrix by its lower Cholesky factor L.
    #[inline(always)]
    pub fn factorise(&mut self) {
        for i in 0..self.length {
            for k in 0..=i {
                let left = self[i][k] - dot(&self[i][..k], &self[k][..k]);
                self[i][k] = if k == i { left.map(f64::sqrt) } else { left / self[k][k] };
            }
            self[i][i + 1..].fill(ZERO);
        }
    }

    /// Multiplies `vector` by L⁻¹.
    #[inline(always)]
    pub fn solve_lower(&self, vector: &mut [Lanes]) {
        for i in 0..self.length {
            vector[i] = (vector[i] - dot(&self[i][..i], vector)) / self[i][i];
        }
    }

    /// Multiplies `vector` by L⁻ᵀ.
    #[inline(always)]
    pub fn solve_upper(&self, vector: &mut [Lanes]) {
        for i in (0..self.length).rev() {
            let solved = vector[i] / self[i][i];
            vector[i] = solved;
            add_scaled(&mut vector[..i], ZERO - solved, &self[i]);
        }
    }

    /// Multiplies `vector` by (LLᵀ)⁻¹.
    #[inline(always)]
    pub fn solve(&self, vector: &mut [Lanes]) {
        self.solve_lower(vector);
        self.solve_upper(vector);
    }
}
