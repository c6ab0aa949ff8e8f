//! The noise that the unknown part of the covariates adds to η.
//!
//! Row j gains `aⱼᵀs` from the subject's part, where `aⱼ = Aⱼᵀβⱼ`, and noise of variance `βⱼᵀVⱼβⱼ`
//! from its own. The projection of the first on the random effects' design joins those effects. The
//! rest is taken as independent between rows. There is none if a subject's rows were read alike.

use optim::Matrix;
use rayon::prelude::*;

use super::conditional::Conditional;
use crate::marginal::Noise;
use crate::model::Model;
use crate::search::{NoiseModel, dot};

/// Subjects that are worth a task of their own.
const TASK_SIZE: usize = 256;

/// How one coefficient bears on the block.
struct Term<'a> {
    /// Its place in a point, and its source's among the block's uncertain columns.
    place: usize,
    source: usize,
    /// What takes it to the source's standard units.
    scale: f64,
    times: Option<&'a [f64]>,
}

pub(super) struct CovariateNoise<'a> {
    conditional: &'a Conditional<'a>,
    terms: Vec<Term<'a>>,
    /// Z, with a row for each row.
    design: Matrix,
    /// Likewise `Z(ZᵀZ)⁻¹` within each subject.
    projector: Matrix,
}

/// One subject's share of the working, with a row for each visit or effect.
struct Subject {
    beta: Matrix,
    /// The loadings of the random effects on s.
    projected: Matrix,
    /// What is left of each aⱼ.
    rest: Matrix,
}

impl<'a> CovariateNoise<'a> {
    /// A coefficient of one on `columns[k]` stands for `scales[k]` in that column's units.
    pub fn new(
        model: &Model,
        conditional: &'a Conditional,
        columns: &[usize],
        scales: &[f64],
    ) -> Self {
        /// Keeps a slope from being drawn through visits at all but the same time.
        const RIDGE: f64 = 1e-3;
        let (block, design) = (conditional.block, model.design.transposed());
        let term = |(place, (&column, scale)): (usize, (&usize, &f64))| {
            let (column, times) = block.data.source(column);
            let source = block.uncertain.iter().position(|&own| own == column)?;
            Some(Term { place, source, scale: scale * block.data.profiles[column].sd, times })
        };
        let terms = columns.iter().zip(scales).enumerate().filter_map(term).collect();
        let (mut projector, size) = (design.clone(), design.width);
        for rows in &block.data.members {
            let mut products =
                Matrix::from_fn(size, size, |i, k| RIDGE * f64::from(i == k && i > 0));
            rows.iter().for_each(|&row| products.add_outer(1.0, design.row(row), design.row(row)));
            let Ok(inverse) = products.inverse(0.0) else { continue };
            for &row in rows {
                projector.row_mut(row).copy_from_slice(&inverse.apply(design.row(row)));
            }
        }
        Self { conditional, terms, design, projector }
    }

    /// Runs `work` on each subject's rows, S and working.
    fn each_subject<T: Send>(
        &self,
        beta: &[f64],
        work: impl Fn(usize, &[usize], &Matrix, Subject) -> T + Sync,
    ) -> Vec<T> {
        let (Conditional { block, subjects, .. }, size) =
            (self.conditional, self.conditional.means.height);
        let one = |(subject, rows): (usize, &Vec<usize>)| {
            let [mut own, mut rest] = [(); 2].map(|()| Matrix::zeros(rows.len(), size));
            let mut projected = Matrix::zeros(self.design.width, size);
            for (j, &row) in rows.iter().enumerate() {
                for term in &self.terms {
                    let (value, loading) =
                        (beta[term.place] * term.at(row), &self.visit(row).loading);
                    own[(j, term.source)] += value;
                    (0..size).for_each(|k| rest[(j, k)] += value * loading[(term.source, k)]);
                }
                projected.add_outer(1.0, self.projector.row(row), rest.row(j));
            }
            let rest = rest.plus(-1.0, &among(&self.design, rows).times(&projected));
            let covariance = &subjects[block.kind_of_subject[subject]];
            work(subject, rows, covariance, Subject { beta: own, projected, rest })
        };
        block.data.members.par_iter().enumerate().with_min_len(TASK_SIZE).map(one).collect()
    }

    fn visit(&self, row: usize) -> &super::conditional::Visit {
        &self.conditional.visits[self.conditional.block.pattern_of_row[row]]
    }
}

impl Term<'_> {
    fn at(&self, row: usize) -> f64 {
        self.scale * self.times.map_or(1.0, |times| times[row])
    }
}

fn among(matrix: &Matrix, rows: &[usize]) -> Matrix {
    Matrix::from_fn(rows.len(), matrix.width, |j, k| matrix[(rows[j], k)])
}

fn quadratic(matrix: &Matrix, vector: &[f64]) -> f64 {
    matrix.rows().zip(vector).map(|(row, value)| value * dot(row, vector)).sum()
}

impl NoiseModel for CovariateNoise<'_> {
    fn at(&self, beta: &[f64]) -> Noise {
        let parts = self.each_subject(beta, |_, rows, covariance, own| {
            let variance = |(j, &row): (usize, &usize)| {
                quadratic(&self.visit(row).covariance, own.beta.row(j))
                    + quadratic(covariance, own.rest.row(j))
            };
            (
                own.projected.sandwich(covariance),
                Vec::from_iter(rows.iter().enumerate().map(variance)),
            )
        });
        let mut noise = Noise::zeros(parts.len(), self.design.width, self.design.height);
        let members = &self.conditional.block.data.members;
        for (subject, (shared, variances)) in parts.into_iter().enumerate() {
            noise.subjects.row_mut(subject).copy_from_slice(&shared.values);
            members[subject].iter().zip(variances).for_each(|(&row, own)| noise.rows[row] = own);
        }
        noise
    }

    /// The working of [`at`](Self::at) in reverse. Every derivative here is half the true one.
    fn add_gradient(&self, beta: &[f64], by_noise: &Noise, gradient: &mut [f64]) {
        let size = self.design.width;
        let parts = self.each_subject(beta, |subject, rows, covariance, own| {
            let by_shared =
                Matrix::from_fn(size, size, |i, k| by_noise.subjects[(subject, i * size + k)]);
            let weighted = |j: usize, k: usize| by_noise.rows[rows[j]] * own.rest[(j, k)];
            let by_rest = Matrix::from_fn(rows.len(), own.rest.width, weighted).times(covariance);
            let by_projected = (by_shared.times(&own.projected).times(covariance))
                .plus(-1.0, &among(&self.design, rows).transposed().times(&by_rest));
            let by_loading = by_rest.plus(1.0, &among(&self.projector, rows).times(&by_projected));
            let of_row = |term: &Term, j: usize| {
                let (row, visit) = (rows[j], self.visit(rows[j]));
                let direct =
                    by_noise.rows[row] * dot(visit.covariance.row(term.source), own.beta.row(j));
                term.at(row) * (direct + dot(visit.loading.row(term.source), by_loading.row(j)))
            };
            Vec::from_iter(
                self.terms.iter().map(|term| (0..rows.len()).map(|j| of_row(term, j)).sum::<f64>()),
            )
        });
        for (term, half) in parts.into_iter().flat_map(|part| self.terms.iter().zip(part)) {
            gradient[term.place] += 2.0 * half;
        }
    }
}

#[cfg(test)]
mod tests {
    use glm_loss::Gaussian;
    use mesim::Stream;
    use optim::{ErrorCovariance, Product, RandomEffects, Rows};

    use super::super::{Block, Data, Readings};
    use super::*;

    #[test]
    fn the_gradient_is_that_of_the_variances() {
        let (rows, rng) = (120, &mut Stream::new(1, 0));
        let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| rng.normal()));
        let (subjects, levels) = (Vec::from_iter((0..rows).map(|row| row / 4)), draw(rows));
        let (time, y, mut visit) = (draw(rows), draw(rows), draw(rows));
        let baseline = Vec::from_iter(subjects.iter().map(|&own| levels[own]));
        for (row, value) in visit.iter_mut().enumerate() {
            *value += if row % 5 == 0 { f64::NAN } else { baseline[row] + levels[row / 4 + 50] };
        }
        let products = [Product { column: 2, of: 0, times: time.clone() }];
        let error = ErrorCovariance::diagonal(&[0.2, 0.3, 0.0]).unwrap();
        let columns = [&baseline, &visit, &time].map(|own| own[..].into()).to_vec();
        let readings = Readings {
            response: None,
            columns,
            subject_of_row: &subjects,
            error: Some(&error),
            products: &products,
        };
        let data = Data::new(readings).unwrap();
        let block = Block::new(&data, &[0, 1], Some(&error)).unwrap();
        let conditional = Conditional::new(&block, &block.estimate(|_| true, None));
        let effects = RandomEffects::new(&subjects, &[&time]).unwrap();
        let model =
            Model::new(&Gaussian, Rows { response: &y, ..Rows::default() }, &effects).unwrap();
        let noise = CovariateNoise::new(&model, &conditional, &[0, 1, 2], &[1.0, 0.5, 2.0]);

        let (beta, mut gradient) = (draw(3), [0.0; 3]);
        let by = Noise { rows: draw(rows), ..noise.at(&draw(3)) };
        noise.add_gradient(&beta, &by, &mut gradient);
        for (k, slope) in gradient.into_iter().enumerate() {
            let moved = |step: f64| {
                let own =
                    noise.at(&Vec::from_iter((0..3).map(|i| beta[i] + step * f64::from(i == k))));
                dot(&own.rows, &by.rows) + dot(&own.subjects.values, &by.subjects.values)
            };
            assert!((slope - (moved(0.5) - moved(-0.5))).abs() < 1e-9 * slope.abs());
        }
    }
}
