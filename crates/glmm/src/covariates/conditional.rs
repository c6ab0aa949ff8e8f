//! The distribution of a block's true values, given each subject's readings.
//!
//! Given the subject's part s, a row's readings leave its true values a mean that is linear in s,
//! with the slope A, and a covariance V. All the subject's rows leave s a covariance S.

use optim::Matrix;

use super::block::{Block, Parameters, Pattern};

/// The error variance of an exact reading, in standard units, so that every reading has a precision.
const NUGGET: f64 = 1e-7;

pub(super) struct Conditional<'a> {
    pub block: &'a Block<'a>,
    /// In standard units, with a row for each uncertain column.
    pub means: Matrix,
    /// For each pattern.
    pub visits: Vec<Visit>,
    /// S for each kind of subject.
    pub subjects: Vec<Matrix>,
}

pub(super) struct Visit {
    /// The inverse of the readings' covariance given s, and zero where there is no reading.
    precision: Matrix,
    /// A.
    pub loading: Matrix,
    /// V.
    pub covariance: Matrix,
}

fn inverse(matrix: &Matrix) -> Matrix {
    // A stated covariance may be indefinite by its rounding.
    let lifted =
        |ridge: f64| matrix.clone().plus(ridge, &Matrix::identity(matrix.height)).inverse(0.0);
    let ridges = std::iter::successors(Some(NUGGET), |ridge| Some(100.0 * ridge)).take(10);
    ridges
        .map(lifted)
        .find_map(Result::ok)
        .unwrap_or_else(|| Matrix::zeros(matrix.height, matrix.height))
}

impl Visit {
    fn new(Pattern { seen, error, .. }: &Pattern, prior: &Matrix) -> Self {
        let entry = |i: usize, k: usize| prior[(seen[i], seen[k])] + error[(seen[i], seen[k])];
        let among_seen = inverse(&Matrix::from_fn(seen.len(), seen.len(), entry));
        let mut precision = Matrix::zeros(prior.height, prior.height);
        for (&i, row) in seen.iter().zip(among_seen.rows()) {
            seen.iter().zip(row).for_each(|(&k, &value)| precision[(i, k)] = value);
        }
        let loading = Matrix::identity(prior.height).plus(-1.0, &prior.times(&precision));
        Self { covariance: loading.times(prior), precision, loading }
    }
}

impl<'a> Conditional<'a> {
    pub fn new(block: &'a Block, parameters: &Parameters) -> Self {
        let ([of_visit, of_subject], size) = (&parameters.roots, block.uncertain.len());
        let (prior, transposed) = (of_visit.times_transposed(of_visit), of_subject.transposed());
        let visits = Vec::from_iter(block.patterns.iter().map(|own| Visit::new(own, &prior)));
        let given = |kind: &Vec<usize>| {
            let add = |sum: Matrix, &pattern: &usize| sum.plus(1.0, &visits[pattern].precision);
            let information =
                transposed.sandwich(&kind.iter().fold(Matrix::zeros(size, size), add));
            of_subject.sandwich(&inverse(&information.plus(1.0, &Matrix::identity(size))))
        };
        let subjects = Vec::from_iter(block.kinds.iter().map(given));

        let (mut means, mut gaps) = (block.fitted(parameters), Vec::new());
        for (rows, &kind) in block.data.members.iter().zip(&block.kind_of_subject) {
            let visit = |row: usize| &visits[block.pattern_of_row[row]];
            let gap = |k: usize, row: usize| block.readings[(k, row)] - means[(k, row)];
            gaps.clear();
            gaps.extend(rows.iter().flat_map(|&row| (0..size).map(move |k| gap(k, row))));
            gaps.iter_mut().filter(|gap| gap.is_nan()).for_each(|gap| *gap = 0.0);
            let mut evidence = vec![0.0; size];
            for (&row, gaps) in rows.iter().zip(gaps.chunks(size)) {
                let terms = visit(row).precision.rows().map(|own| crate::search::dot(own, gaps));
                evidence.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            let part = subjects[kind].apply(&evidence);
            // The mean is f + As + (I − A)·gap.
            for (&row, gaps) in rows.iter().zip(gaps.chunks(size)) {
                for (k, loading) in visit(row).loading.rows().enumerate() {
                    let pulls = loading.iter().zip(&part).zip(gaps);
                    means[(k, row)] +=
                        gaps[k] + pulls.map(|((a, s), gap)| a * (s - gap)).sum::<f64>();
                }
            }
        }
        Self { block, means, visits, subjects }
    }

    /// One of the block's uncertain columns, in its own units.
    pub fn expected(&self, column: usize) -> Vec<f64> {
        let Block { data, uncertain, readings, .. } = self.block;
        let (profile, k) = (data.profiles[column], uncertain.iter().position(|&own| own == column));
        let k = k.expect("the column is in the block");
        let value = |(&mean, &reading): (&f64, &f64)| {
            profile.mean
                + profile.sd * if profile.is_noisy || reading.is_nan() { mean } else { reading }
        };
        self.means.row(k).iter().zip(readings.row(k)).map(value).collect()
    }

    /// The means of ASAᵀ and of V over the rows, in the columns' own units.
    pub fn mean_covariances(&self) -> [Matrix; 2] {
        let (block, size) = (self.block, self.means.height);
        let mut counts = vec![0.0; block.kinds.len()];
        block
            .kind_of_subject
            .iter()
            .for_each(|&kind| counts[kind] += 1.0 / self.means.width as f64);
        let [mut shared, mut own] = [(); 2].map(|()| Matrix::zeros(size, size));
        for ((kind, subject), count) in block.kinds.iter().zip(&self.subjects).zip(counts) {
            for alike in kind.chunk_by(|a, b| a == b) {
                let (visit, weight) = (&self.visits[alike[0]], count * alike.len() as f64);
                shared = shared.plus(weight, &visit.loading.sandwich(subject));
                own = own.plus(weight, &visit.covariance);
            }
        }
        let sd = |k: usize| block.data.profiles[block.uncertain[k]].sd;
        [shared, own].map(|part| Matrix::from_fn(size, size, |i, k| part[(i, k)] * sd(i) * sd(k)))
    }

    /// What the blanks' variance adds to the sums of squares within subjects and among their
    /// means, given the number of subjects of each kind.
    pub fn squares_of_blanks(&self, counts: &[f64]) -> [Matrix; 2] {
        let (block, size) = (self.block, self.means.height);
        let [mut within, mut between] = [(); 2].map(|()| Matrix::zeros(size, size));
        for ((kind, subject), &count) in block.kinds.iter().zip(&self.subjects).zip(counts) {
            let share = (kind.len() as f64).recip();
            let [mut mean_loading, mut own] = [(); 2].map(|()| Matrix::zeros(size, size));
            for &pattern in kind {
                let (visit, blank) = (&self.visits[pattern], &block.patterns[pattern].blank);
                for &i in blank {
                    let weighted = subject.apply(visit.loading.row(i));
                    for &k in blank {
                        within[(i, k)] +=
                            count * crate::search::dot(&weighted, visit.loading.row(k));
                        own[(i, k)] += visit.covariance[(i, k)];
                    }
                    (0..size).for_each(|k| mean_loading[(i, k)] += share * visit.loading[(i, k)]);
                }
            }
            let of_mean = mean_loading.sandwich(subject).plus(share * share, &own);
            within = within.plus(count, &own).plus(-count * kind.len() as f64, &of_mean);
            between = between.plus(count, &of_mean);
        }
        [within, between]
    }
}
