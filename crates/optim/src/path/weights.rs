//! Each column's weight in the penalty.

use crate::error::{check_length, check_values, not_negative};
use crate::groups::Groups;
use crate::kernels::length;
use crate::{ColumnGroup, InputError, Sample};

/// Each column's penalty factor, and the units in which its coefficient is penalised.
///
/// Column j pays `penalty(β; λ·factorⱼ)` and takes up `factorⱼ·|β|` of the ball. A factor of zero
/// frees it from both, and an infinite one excludes it.
#[derive(Debug, Clone, PartialEq)]
pub struct PenaltyWeights {
    /// A factor, and what a standardised coefficient is multiplied by before it is penalised.
    columns: Vec<(f64, f64)>,
    pub(super) groups: Groups,
}

impl PenaltyWeights {
    /// A factor of one on every standardised covariate.
    pub fn equal(sample: &Sample) -> Self {
        Self::build(sample, |_| 1.0, true)
    }

    /// The given factor for each covariate, on standardised coefficients or on the design's own.
    pub fn new(sample: &Sample, factors: &[f64], standardize: bool) -> Result<Self, InputError> {
        check_length("the penalty factors", factors.len(), sample.design.covariates())?;
        let finite =
            Vec::from_iter(factors.iter().map(|&f| if f == f64::INFINITY { 0.0 } else { f }));
        check_values("a penalty factor", &finite, not_negative)?;
        Ok(Self::build(sample, |column| factors[column], standardize))
    }

    fn build(sample: &Sample, factor: impl Fn(usize) -> f64, standardize: bool) -> Self {
        let covariates = sample.design.covariates();
        let weigh = |column: usize| {
            let factor = if column < covariates { factor(column) } else { 0.0 };
            let unit = match sample.inverse_scale(column) {
                scale if !standardize || scale == 0.0 => scale,
                _ if factor == 0.0 => 1.0,
                scale => scale * sample.moments(column).sd,
            };
            if unit > 0.0 { (factor, unit) } else { (f64::INFINITY, 1.0) }
        };
        Self { columns: (0..=covariates).map(weigh).collect(), groups: Groups::default() }
    }

    /// Makes each group of columns enter and leave a [`Path`](crate::Path) as a whole.
    ///
    /// A group pays `penalty(‖θ‖; λ·factor·√rank)`, where ‖θ‖ is the root mean square of its part
    /// of the linear predictor, so the coding of a factor does not matter. Its factor is the mean
    /// of its columns'; a column that is free or excluded stays out of it. An interaction's group
    /// also holds a copy of each term that it brings, and a free interaction frees them.
    /// [`Lars`](crate::Lars) ignores groups.
    ///
    /// ```
    /// use optim::{ColumnGroup, Design, Glm, Level, Path, PenaltyWeights, Rows, Sample};
    ///
    /// // Indicators of the second and third of three levels.
    /// let x = [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, /* next column */ 0.0, 0.0, 0.0, 0.0, 1.0, 1.0];
    /// let (design, y) = (Design::from_column_major(&x, 6)?, [0.0, 0.0, 1.0, 1.0, 8.0, 8.0]);
    /// let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true)?;
    /// let factor = ColumnGroup { columns: vec![0, 1], brings: Vec::new() };
    /// let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &[factor])?;
    ///
    /// let mut objective = Glm::new(&sample, &glm_loss::Gaussian, None)?;
    /// let mut path = Path::new(&mut objective, &prox::Lasso, &weights, 1e-9)?;
    /// let halved = path.advance(Level::lambda(0.5 * path.lambda_max()))?.coefficients(&sample);
    /// assert!((halved.get(0) - 0.5).abs() < 1e-8 && (halved.get(1) - 4.0).abs() < 1e-8);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_groups(
        mut self,
        sample: &Sample,
        groups: &[ColumnGroup],
    ) -> Result<Self, InputError> {
        check_length("the penalty weights", self.len(), sample.design.covariates() + 1)?;
        if !groups.is_empty() {
            self.groups = Groups::new(sample, groups, &mut self.columns)?;
        }
        Ok(self)
    }

    /// The degrees of freedom of a column's group, beyond the terms that it brings; else one.
    pub fn rank(&self, column: usize) -> usize {
        self.groups.owner(column).map_or(1, |group| group.rank())
    }

    /// For each covariate, the size of its term at some standardised coefficients: `‖θ‖/√rank` for
    /// a group, and else the coefficient's. An interaction counts for what is orthogonal to the
    /// terms that it brings, and they get the rest, so no size depends on the coding.
    pub fn sizes(&self, columns: &[usize], beta: &[f64]) -> Vec<f64> {
        let mut sizes = self.spread(columns, beta);
        for (group, part) in self.groups.extract(&mut sizes) {
            let size = length(&part) / (group.rank() as f64).sqrt();
            group.own_columns().iter().for_each(|&column| sizes[column] = size);
        }
        sizes[..self.len() - 1].iter().map(|size| size.abs()).collect()
    }

    /// The solver's coordinates that predict as the given standardised coefficients do.
    pub(super) fn coordinates(&self, columns: &[usize], beta: &[f64]) -> Vec<(usize, f64)> {
        if self.groups.is_empty() {
            return columns.iter().copied().zip(beta.iter().copied()).collect();
        }
        let mut beta = self.spread(columns, beta);
        let parts = self.groups.extract(&mut beta).into_iter().filter(|part| length(&part.1) > 0.0);
        let grouped = parts.flat_map(|(group, part)| group.coordinates.clone().zip(part));
        beta.into_iter().enumerate().filter(|term| term.1 != 0.0).chain(grouped).collect()
    }

    fn spread(&self, columns: &[usize], beta: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.len()];
        columns.iter().zip(beta).for_each(|(&column, &beta)| all[column] = beta);
        all
    }

    /// The weighted ℓ1 norm that the ball bounds, of standardised coefficients. A group counts by
    /// its length. With interactions this is an upper bound, as it leaves their copies at zero.
    pub fn norm(&self, columns: &[usize], beta: &[f64]) -> f64 {
        let mut beta = self.spread(columns, beta);
        let parts = self.groups.extract(&mut beta).into_iter();
        let singles = beta.iter().enumerate().filter(|term| *term.1 != 0.0);
        (singles.map(|(column, beta)| self.l1_weight(column) * beta.abs()))
            .chain(parts.map(|(group, part)| group.weight * length(&part)))
            .sum()
    }

    /// A standardised coefficient's weight in the ℓ1 norm; infinite if its column is excluded.
    pub fn l1_weight(&self, column: usize) -> f64 {
        self.columns[column].0 * self.columns[column].1
    }

    pub(crate) fn l1_weights(&self) -> Vec<f64> {
        (0..self.len()).map(|column| self.l1_weight(column)).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.len()
    }

    /// A group's coordinate is free of the penalty on single columns.
    pub(super) fn factor_and_unit(&self, coordinate: usize) -> (f64, f64) {
        self.columns.get(coordinate).copied().unwrap_or((0.0, 1.0))
    }
}
