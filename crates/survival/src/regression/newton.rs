//! Descent on a few columns: Newton's method while steps are long, and BFGS once they are short.

use faer::linalg::solvers::{DenseSolveCore, Llt, LltError};
use faer::{Col, Mat, Scale, Side};
use glm_loss::JointLoss;
use optim::{Joint, Objective, Sample};

use super::Cox;
use crate::PartialLikelihood;
use crate::kernels::spread;

/// A column is collinear if the others leave less than this share of its information.
const COLLINEAR: f64 = 1e-11;

/// The frozen Hessian of `objective`. It is made in batches, so that few columns are ever copied.
pub(super) fn information(objective: &dyn Objective, columns: &[usize]) -> Mat<f64> {
    const BATCH: usize = 12;
    let mut matrix = Mat::zeros(columns.len(), columns.len());
    for (batch, right) in columns.chunks(BATCH).enumerate() {
        let first = batch * BATCH;
        let left = &columns[..first + right.len()];
        let mut products = vec![0.0; left.len() * right.len()];
        objective.hessian(left, right, &mut products);
        for (i, row) in products.chunks(right.len()).enumerate() {
            for (k, &product) in (first..).zip(row) {
                (matrix[(i, k)], matrix[(k, i)]) = (product, product);
            }
        }
    }
    matrix
}

/// Cholesky's factor, or the position of the first pivot that is below `least`.
pub(super) fn factorise(matrix: &Mat<f64>, least: f64) -> Result<Llt<f64>, usize> {
    match matrix.llt(Side::Lower) {
        Ok(factor) => match (0..matrix.nrows()).find(|&k| factor.L()[(k, k)].powi(2) < least) {
            Some(position) => Err(position),
            None => Ok(factor),
        },
        Err(LltError::NonPositivePivot { index }) => {
            Err(factorise(&matrix.submatrix(0, 0, index, index).to_owned(), least)
                .err()
                .unwrap_or(index))
        }
    }
}

/// A combination of standardised columns, without the offset.
pub(super) fn combination(
    sample: &Sample,
    columns: &[usize],
    beta: impl Iterator<Item = f64>,
) -> Vec<f64> {
    let mut values = vec![0.0; sample.design().rows()];
    sample.predict(columns, &Vec::from_iter(beta), &mut values);
    values
        .iter_mut()
        .zip(sample.offset().unwrap_or_default())
        .for_each(|(value, offset)| *value -= offset);
    values
}

/// When descent may end.
#[derive(Debug, Clone, Copy)]
pub(super) enum Until {
    /// A whole step changes no difference between two η by more than this, relatively.
    Still(f64),
    /// A whole step promises the value a smaller fall than this.
    Flat(f64),
}

/// The search for a minimum, in standardised coefficients.
pub(super) struct Newton<'a> {
    sample: &'a Sample<'a>,
    pub objective: Joint<'a, PartialLikelihood<'a>>,
    pub columns: Vec<usize>,
    pub beta: Col<f64>,
    pub value: f64,
    /// The weight of Firth's penalty, which is minus the log determinant of the information.
    firth: f64,
    /// The information's factor at the current point, once it has been asked for.
    factor: Option<Llt<f64>>,
}

impl<'a> Newton<'a> {
    /// Starts at `beta`, unless a column is collinear; the error is that column.
    pub fn new(
        cox: &Cox<'a>,
        columns: &[usize],
        beta: Col<f64>,
        firth: f64,
    ) -> Result<Self, usize> {
        let (sample, objective, columns) = (cox.sample, cox.objective(), columns.to_vec());
        let mut this = Self {
            sample,
            objective,
            columns,
            beta: beta.clone(),
            value: 0.0,
            firth,
            factor: None,
        };
        this.move_to(beta);
        let least = COLLINEAR * cox.likelihood.event_share();
        let factor = this.factor().L();
        if (0..factor.nrows()).any(|k| factor[(k, k)].powi(2) < least) {
            // Large risks can flatten a direction that is there, so equal ones decide.
            let null = information(&cox.objective(), &this.columns);
            factorise(&null, least).map_err(|position| this.columns[position])?;
        }
        Ok(this)
    }

    /// The factor of the information, with the least ridge that rounding makes necessary.
    pub fn factor(&mut self) -> &Llt<f64> {
        self.factor.get_or_insert_with(|| {
            self.objective.freeze_hessian();
            let mut matrix = information(&self.objective, &self.columns);
            let mut ridge = f64::EPSILON * self.objective.loss().event_share();
            loop {
                if let Ok(factor) = matrix.llt(Side::Lower) {
                    return factor;
                }
                let identity = Mat::<f64>::identity(matrix.nrows(), matrix.nrows());
                matrix = if ridge < 1.0 { matrix + identity * Scale(ridge) } else { identity };
                ridge *= 100.0;
            }
        })
    }

    fn move_to(&mut self, beta: Col<f64>) {
        self.value = self.objective.move_to(&self.columns, &Vec::from_iter(beta.iter().copied()));
        (self.beta, self.factor) = (beta, None);
        if self.firth > 0.0 && self.value.is_finite() {
            let half_log_determinant: f64 =
                self.factor().L().diagonal().column_vector().iter().map(|x| x.ln()).sum();
            self.value -= 2.0 * self.firth * half_log_determinant;
        }
    }

    fn gradient(&mut self) -> Col<f64> {
        let mut slopes = self.objective.loss().slopes().to_vec();
        if self.firth > 0.0 {
            self.add_firth_slopes(&mut slopes);
        }
        let mut gradient = vec![0.0; self.columns.len()];
        self.sample.correlate(&self.columns, &[&slopes], &mut gradient);
        gradient.into_iter().collect()
    }

    /// The log determinant changes as the sum of uᵀHu over columns u that the information makes
    /// orthonormal, and the derivative of uᵀHu in η is that of Hu along u.
    fn add_firth_slopes(&mut self, slopes: &mut [f64]) {
        /// Balances truncation against rounding in a central difference.
        const STEP: f64 = 1e-4;
        let mut whitening = Mat::identity(self.columns.len(), self.columns.len());
        self.factor().L().transpose().solve_upper_triangular_in_place(&mut whitening);
        let here = self.objective.loss();
        let (mut near, mut product) = (here.clone(), vec![0.0; slopes.len()]);
        for loadings in whitening.col_iter() {
            let u = combination(self.sample, &self.columns, loadings.iter().copied());
            let length = STEP / spread(here.row_weights(), u.iter().copied());
            for step in [length, -length] {
                near.move_to(&Vec::from_iter(
                    here.eta().iter().zip(&u).map(|(eta, u)| eta + step * u),
                ));
                near.hessian_times(&u, &mut product);
                let share = self.firth / (2.0 * step);
                slopes
                    .iter_mut()
                    .zip(&product)
                    .for_each(|(slope, product)| *slope -= share * product);
            }
        }
    }

    /// The greatest difference between two rows' η.
    pub fn spread(&self) -> f64 {
        let likelihood = self.objective.loss();
        spread(likelihood.row_weights(), likelihood.eta().iter().copied())
    }

    /// Returns whether it got there within so many steps.
    pub fn descend(&mut self, until: Until, most_steps: usize) -> bool {
        /// A step that changes the rows' risks by more than this power of e calls for a new Hessian.
        const FAR: f64 = 1.0;
        let (mut inverse, mut gradient) = (self.factor().inverse(), self.gradient());
        for _ in 0..most_steps {
            let step = -(&inverse * &gradient);
            let slope = gradient.transpose() * &step;
            if matches!(until, Until::Flat(fall) if -slope < fall) {
                return true;
            }
            let eta = self.objective.loss().eta().to_vec();
            let Some(length) = self.search(&step, slope) else { return false };
            let likelihood = self.objective.loss();
            let changes = likelihood.eta().iter().zip(eta).map(|(now, before)| now - before);
            let change = spread(likelihood.row_weights(), changes);
            if matches!(until, Until::Still(least) if change <= length * least * self.spread().max(1.0))
            {
                return true;
            }
            let earlier = std::mem::replace(&mut gradient, self.gradient());
            if change > FAR {
                inverse = self.factor().inverse();
            } else {
                correct(&mut inverse, &(step * Scale(length)), &(&gradient - earlier));
            }
        }
        false
    }

    /// Backtracks along `step` until the Armijo condition holds, and returns the share taken.
    fn search(&mut self, step: &Col<f64>, slope: f64) -> Option<f64> {
        /// Where the loss is almost straight, Newton's step is too long for backtracking to mend.
        const MOST_GROWTH: f64 = 5.0;
        let (start, value) = (self.beta.clone(), self.value);
        let rounding = 1e-13 * (value.abs() + 1.0 + start.norm_max());
        let mut length = (MOST_GROWTH * start.norm_max().max(1.0) / step.norm_max()).min(1.0);
        for _ in 0..40 {
            self.move_to(&start + step * Scale(length));
            if self.value <= value + 1e-4 * length * slope + rounding {
                return Some(length);
            }
            length *= 0.4;
        }
        self.move_to(start);
        None
    }
}

/// The BFGS update of an inverse Hessian, from a step and the change in the gradient over it.
fn correct(inverse: &mut Mat<f64>, step: &Col<f64>, change: &Col<f64>) {
    let product = step.transpose() * change;
    if product > 0.0 {
        let image = &*inverse * change * Scale(1.0 / product);
        let along = (1.0 + change.transpose() * &image) / product;
        let half = step * Scale(0.5 * along) - image;
        *inverse += &half * step.transpose() + step * half.transpose();
    }
}
