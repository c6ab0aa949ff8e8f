//! A Cholesky factor that gains and loses columns.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};

use crate::kernels::{self, add_scaled_with, dot_with, kernel};

/// The lower factor L of a positive definite matrix, by columns, with room to grow.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cholesky {
    values: Vec<f64>,
    stride: usize,
    size: usize,
    /// Room for [`amend`](Self::amend), kept because fresh pages cost as much as its arithmetic.
    spare: Vec<f64>,
}

/// Candidate columns with the factor's own columns eliminated from them.
#[derive(Debug)]
pub(crate) struct Border {
    /// For each candidate, L⁻¹ times its products with the factor's columns.
    solved: Vec<f64>,
    /// The Schur complement among the candidates.
    pub(crate) schur: Vec<f64>,
    /// The factor's size when the border was made.
    base: usize,
    pub(crate) width: usize,
    joined: Vec<usize>,
}

impl Border {
    pub(crate) fn solved(&self, candidate: usize) -> &[f64] {
        &self.solved[candidate * self.base..][..self.base]
    }
}

impl Cholesky {
    pub(crate) fn clear(&mut self) {
        self.size = 0;
    }

    /// Prepares `width` candidates. `products` has a row of that width for each column of the
    /// factor and then for each candidate.
    pub(crate) fn border(&self, products: &[f64], width: usize) -> Border {
        let base = self.size;
        let (cross, own) = products.split_at(base * width);
        let mut solved = Vec::with_capacity(cross.len());
        for candidate in 0..width {
            solved.extend(cross.iter().skip(candidate).step_by(width));
        }
        // Blocking only pays when it saves many passes over a large factor.
        if width >= 6 && base >= 128 {
            let factor =
                MatRef::from_column_major_slice_with_stride(&self.values, base, base, self.stride);
            let right = MatMut::from_column_major_slice_mut(&mut solved, base, width);
            solve_lower_triangular_in_place(factor, right, Par::Seq);
        } else if base > 0 {
            forward(&self.values, self.stride, base, &mut solved);
        }
        let vectors = Vec::from_iter((0..width).map(|k| &solved[k * base..][..base]));
        let mut schur = vec![0.0; own.len()];
        kernels::products(&vectors, &vectors, &mut schur);
        schur.iter_mut().zip(own).for_each(|(schur, own)| *schur = own - *schur);
        Border { solved, schur, base, width, joined: Vec::new() }
    }

    /// Appends one candidate, raising its squared pivot to `least_pivot` if it falls short.
    /// Returns whether it was already that large.
    pub(crate) fn push(&mut self, border: &mut Border, candidate: usize, least_pivot: f64) -> bool {
        self.make_room();
        let (base, row, stride) = (border.base, self.size, self.stride);
        let schur = &border.schur[candidate * border.width..];
        let mut tail = Vec::from_iter(border.joined.iter().map(|&other| schur[other]));
        if !tail.is_empty() {
            forward(&self.values[base * (stride + 1)..], stride, tail.len(), &mut tail);
        }
        let pivot = schur[candidate] - kernels::dot(&tail, &tail);
        let diagonal = pivot.max(least_pivot).sqrt();
        let entries = border.solved(candidate).iter().chain(&tail).chain([&diagonal]);
        for (slot, entry) in self.values[row..].iter_mut().step_by(stride).zip(entries) {
            *slot = *entry;
        }
        border.joined.push(candidate);
        self.size += 1;
        pivot >= least_pivot
    }

    fn make_room(&mut self) {
        if self.size < self.stride {
            return;
        }
        // An odd number of cache lines keeps a row from landing in one cache set.
        let stride = (2 * self.stride).next_multiple_of(16) + 24;
        let mut values = vec![0.0; stride * stride];
        for j in 0..self.size {
            let column = &self.values[j * self.stride..][j..self.size];
            values[j * stride..][j..self.size].copy_from_slice(column);
        }
        (self.values, self.stride) = (values, stride);
    }

    /// Takes out a row and column of the matrix.
    pub(crate) fn remove(&mut self, index: usize) {
        remove(&mut self.values, self.stride, self.size, index);
        self.size -= 1;
    }

    /// Factorises anew what `change` makes of the matrix's lower triangle. Returns false, and keeps
    /// the old factor, if that is not positive definite.
    pub(crate) fn amend(&mut self, change: impl FnOnce(MatMut<f64>)) -> bool {
        let (size, stride) = (self.size, self.stride);
        self.spare.resize(size * stride, 0.0);
        let factor = MatRef::from_column_major_slice_with_stride(&self.values, size, size, stride);
        let mut matrix =
            MatMut::from_column_major_slice_with_stride_mut(&mut self.spare, size, size, stride);
        let (lower, upper) = (BlockStructure::TriangularLower, BlockStructure::TriangularUpper);
        let (out, transpose) = (matrix.as_mut(), factor.transpose());
        matmul(out, lower, Accum::Replace, factor, lower, transpose, upper, 1.0, Par::Seq);
        change(matrix.as_mut());
        let scratch = cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut scratch);
        let amended =
            cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default())
                .is_ok();
        for j in (0..size).filter(|_| amended) {
            let column = j * stride + j..j * stride + size;
            self.values[column.clone()].copy_from_slice(&self.spare[column]);
        }
        amended
    }

    /// Replaces `vector` with `L⁻¹·vector`.
    pub(crate) fn solve_lower(&self, vector: &mut [f64]) {
        if self.size > 0 {
            forward(&self.values, self.stride, self.size, vector);
        }
    }

    /// Replaces `vector` with `(LLᵀ)⁻¹·vector`.
    pub(crate) fn solve(&self, vector: &mut [f64]) {
        self.solve_lower(vector);
        backward(&self.values, self.stride, vector);
    }
}

kernel! {
    /// Solves in place for each stretch of `size` values, four columns of the factor at a time.
    fn forward<'a>(simd: S, l: &'a [f64], stride: usize, size: usize, vectors: &'a mut [f64]) -> () {
        for start in (0..size).step_by(4) {
            let end = size.min(start + 4);
            for x in vectors.chunks_exact_mut(size) {
                for j in start..end {
                    x[j] *= 1.0 / l[j * stride + j];
                    for i in j + 1..end {
                        x[i] -= x[j] * l[j * stride + i];
                    }
                }
                if end < size {
                    let scales = [-x[start], -x[start + 1], -x[start + 2], -x[start + 3]];
                    let columns = [0, 1, 2, 3].map(|k| &l[(start + k) * stride..][end..size]);
                    add_scaled_with(simd, &mut x[end..], scales, columns);
                }
            }
        }
    }
}

kernel! {
    /// Solves with Lᵀ in place. The four long products of a block do not wait on each other.
    fn backward<'a>(simd: S, l: &'a [f64], stride: usize, x: &'a mut [f64]) -> () {
        let size = x.len();
        for end in (1..=size).rev().step_by(4) {
            let start = end.saturating_sub(4);
            for j in start..end {
                x[j] -= dot_with(simd, &l[j * stride..][end..size], &x[end..]);
            }
            for j in (start..end).rev() {
                for i in j + 1..end {
                    x[j] -= l[j * stride + i] * x[i];
                }
                x[j] *= 1.0 / l[j * stride + j];
            }
        }
    }
}

kernel! {
    /// Closes the gap, and rotates the removed column into those that follow it.
    fn remove<'a>(_simd: S, l: &'a mut [f64], stride: usize, size: usize, index: usize) -> () {
        for column in l.chunks_mut(stride).take(index) {
            column.copy_within(index + 1..size, index);
        }
        let mut spill = l[index * stride..][..size].to_vec();
        for j in index + 1..size {
            let (before, after) = l.split_at_mut(j * stride);
            let (new, old) = (&mut before[(j - 1) * stride..][j - 1..size - 1], &after[j..size]);
            let inverse = 1.0 / (old[0] * old[0] + spill[j] * spill[j]).sqrt();
            let (cos, sin) = (old[0] * inverse, spill[j] * inverse);
            for ((new, old), spill) in new.iter_mut().zip(old).zip(&mut spill[j..]) {
                (*new, *spill) = (cos * old + sin * *spill, cos * *spill - sin * old);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_after_any_mix_of_insertions_and_removals() {
        let entry = |i: usize, k: usize| 0.9_f64.powi(i.abs_diff(k) as i32);
        let (mut factor, mut members, mut next) = (Cholesky::default(), Vec::new(), 0);
        for round in 0..60 {
            let width = 1 + round % 9;
            members.extend(next..next + width);
            let products =
                members.iter().flat_map(|&i| (0..width).map(move |k| entry(i, next + k)));
            let mut border = factor.border(&Vec::from_iter(products), width);
            assert!((0..width).all(|candidate| factor.push(&mut border, candidate, 1e-9)));
            next += width;
            let gone = round * 7 % members.len();
            members.remove(gone);
            factor.remove(gone);

            let times = |i| members.iter().map(|&k| entry(i, k) * (k as f64).sin()).sum::<f64>();
            let mut solution = Vec::from_iter(members.iter().map(|&i| times(i)));
            factor.solve(&mut solution);
            assert!(
                solution.iter().zip(&members).all(|(x, &k)| (x - (k as f64).sin()).abs() < 1e-11)
            );
        }
    }
}
