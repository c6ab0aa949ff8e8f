//! A working set of sparse columns, laid out for repeated products.

use super::Column;
use crate::Sample;
use crate::kernels::{dot, sum};

const WIDTH: usize = 4;

/// Some entries of one column, padded with zeros. Equal pieces spare the processor a mispredicted
/// branch at the end of every short column.
#[derive(Debug, Clone, Copy, Default)]
struct Piece {
    position: u32,
    rows: [u32; WIDTH],
    values: [f64; WIDTH],
}

/// Standardised columns of a sparse design, side by side in memory.
#[derive(Debug, Default)]
pub(crate) struct Packed {
    columns: Vec<usize>,
    pieces: Vec<Piece>,
    /// What centring adds to every row of each column.
    levels: Vec<f64>,
    /// The positions of the columns that are stored densely.
    dense: Vec<usize>,
}

impl Packed {
    pub fn holds(&self, columns: &[usize]) -> bool {
        self.columns == columns
    }

    pub fn load(&mut self, sample: &Sample, columns: &[usize]) {
        if self.holds(columns) {
            return;
        }
        self.columns = columns.to_vec();
        self.pieces.clear();
        self.levels.clear();
        self.dense.clear();
        for (position, &column) in columns.iter().enumerate() {
            let Column::Sparse { rows, values } = &sample.design.columns[column] else {
                self.dense.push(position);
                self.levels.push(0.0);
                continue;
            };
            let scale = sample.inverse_scales[column];
            self.levels.push(-sample.centres[column] * scale);
            for (rows, values) in rows.chunks(WIDTH).zip(values.chunks(WIDTH)) {
                self.pieces.push(Piece {
                    position: position as u32,
                    rows: std::array::from_fn(|k| rows[k.min(rows.len() - 1)]),
                    values: std::array::from_fn(|k| {
                        values.get(k).map_or(0.0, |value| value * scale)
                    }),
                });
            }
        }
    }

    fn dense_columns(&self) -> Vec<usize> {
        self.dense.iter().map(|&position| self.columns[position]).collect()
    }

    /// As [`Sample::predict`].
    pub fn predict(&self, sample: &Sample, beta: &[f64], eta: &mut [f64]) {
        sample.predict(
            &self.dense_columns(),
            &Vec::from_iter(self.dense.iter().map(|&k| beta[k])),
            eta,
        );
        let level = dot(&self.levels, beta);
        eta.iter_mut().for_each(|eta| *eta += level);
        for piece in &self.pieces {
            let beta = beta[piece.position as usize];
            for k in 0..WIDTH {
                eta[piece.rows[k] as usize] += beta * piece.values[k];
            }
        }
    }

    /// As [`Sample::correlate`], for one vector.
    pub fn correlate(&self, sample: &Sample, vector: &[f64], out: &mut [f64]) {
        let total = sum(vector);
        out.iter_mut().zip(&self.levels).for_each(|(out, level)| *out = level * total);
        for piece in &self.pieces {
            let term = |k: usize| vector[piece.rows[k] as usize] * piece.values[k];
            out[piece.position as usize] += (term(0) + term(1)) + (term(2) + term(3));
        }
        let mut dense = vec![0.0; self.dense.len()];
        sample.correlate(&self.dense_columns(), &[vector], &mut dense);
        self.dense.iter().zip(dense).for_each(|(&position, value)| out[position] = value);
    }
}
