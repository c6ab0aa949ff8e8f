//! The fit of a few uncertain columns, by the likelihood of the responses given the readings.

use optim::{Coefficients, Column, Design, ErrorCovariance, Matrix, Rows, Sample};
use rayon::prelude::*;

use super::Covariates;
use super::block::{Block, Parameters};
use super::conditional::Conditional;
use super::noise::CovariateNoise;
use crate::error::{Result, check_length};
use crate::fit::{Fit, Problem};
use crate::model::Model;
use crate::search::{NoiseModel, Search, difference};

/// The decrement at which a fit has about five digits, which is what the rows' integrals allow.
const TOLERANCE: f64 = 1e-12;
/// The jackknife leaves out one of this many groups of subjects at a time. Its variance is one part
/// of the whole, so that many degrees of freedom are plenty.
const GROUPS: usize = 20;

/// The error's covariance as it would have been estimated from some of the rows.
pub type ErrorAmong<'a> = &'a (dyn Fn(&[bool]) -> Option<ErrorCovariance> + Sync);

/// What to find for some columns.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// The coefficients and the variances.
    Estimates,
    /// Those, and a covariance that allows for the estimation of the covariates' model.
    Covariance(ErrorAmong<'a>),
    /// The variances that go with these coefficients.
    Variances(&'a Coefficients),
}

impl Wanted<'_> {
    /// For columns that are known exactly.
    pub fn of_exact(self, model: &Model, sample: &Sample, columns: &[usize]) -> Result<Fit> {
        match self {
            Self::Estimates => model.fit(sample, columns, None),
            Self::Covariance(_) => model.fit_with_covariance(sample, columns),
            Self::Variances(given) => model.fit_variances(sample, given),
        }
    }
}

impl Covariates<'_> {
    /// Fits `columns`, with the unknown part of the true covariates integrated out. `sample` gives
    /// the offset and says whether there is an intercept. Every row must count once.
    pub fn fit(
        &self,
        model: &Model,
        sample: &Sample,
        columns: &[usize],
        wanted: Wanted,
    ) -> Result<Fit> {
        check_length("the rows that count", model.total_weight as usize, self.expected.rows())?;
        let rows = Rows { response: sample.response(), weights: None, offset: sample.offset() };
        if !columns.iter().any(|&column| self.is_uncertain(column)) {
            let sample = Sample::new(&self.expected, rows, sample.has_intercept())?;
            return wanted.of_exact(model, &sample, columns);
        }
        let block_columns = self.informing(columns);
        let block = Block::new(&self.data, &block_columns, self.data.readings.error)?;
        let parameters = block.estimate(|_| true, None);
        let conditional = Conditional::new(&block, &parameters);
        let expected = self.expected_under(&conditional, columns);
        let dense = expected.iter().map(|values| Column::Dense(values.into())).collect();
        let design = Design::new(self.expected.rows(), dense)?;
        let sample = Sample::new(&design, rows, sample.has_intercept())?;
        let places = Vec::from_iter(0..columns.len());
        let scales = Vec::from_iter(places.iter().map(|&k| model.unit() * sample.inverse_scale(k)));
        let noise = CovariateNoise::new(model, &conditional, columns, &scales);
        let renumber = |error: crate::Error| {
            error.renumbered(|k| columns.get(k).copied().unwrap_or(self.expected.covariates()))
        };

        let mut problem = Problem::new(model, &sample, &places)?;
        if let Wanted::Variances(given) = wanted {
            let terms = columns.iter().enumerate().map(|(k, &j)| (k, given.get(j))).collect();
            let own = Coefficients { intercept: given.intercept, terms };
            return Ok(Fit {
                coefficients: given.clone(),
                ..problem.fit_variances(&own, Some(&noise))?
            });
        }
        // The fit to expected values is near, and much the cheaper.
        let near = problem.maximum(None).map_err(renumber)?;
        let start =
            [&near.point[..problem.columns.len()], &problem.marginal.variances.lifted(model)]
                .concat();
        let best = problem.search(Some(&noise)).minimise(start, TOLERANCE);
        problem.check(&best).map_err(renumber)?;
        let mut fit = problem.fit(&best);
        fit.coefficients.terms.iter_mut().for_each(|term| term.0 = columns[term.0]);
        fit.coefficients.terms.sort_by_key(|term| term.0);
        let Wanted::Covariance(error_among) = wanted else { return Ok(fit) };

        // The responses' score has mean zero given the readings, so the two stages' variances add.
        let inverse = problem.inverse_hessian(&best, Some(&noise)).map_err(renumber)?;
        let groups = GROUPS.min(self.data.members.len());
        let shift = |group: usize| {
            let (block, parameters) =
                self.without(&block_columns, &parameters, (group, groups), error_among)?;
            let conditional = Conditional::new(&block, &parameters);
            let mut values = problem.values.clone();
            for (k, moved) in self.expected_under(&conditional, columns).iter().enumerate() {
                let changes = difference(moved, &expected[k]);
                values[k].iter_mut().zip(changes).for_each(|(value, by)| *value += scales[k] * by);
            }
            let noise: &dyn NoiseModel =
                &CovariateNoise::new(model, &conditional, columns, &scales);
            let (marginal, offset) = (&mut problem.marginal.clone(), &problem.offset);
            let mut search = Search { marginal, columns: &values, offset, noise: Some(noise) };
            Ok(inverse.apply(&search.evaluate(best.point.clone()).gradient))
        };
        let shifts = (0..groups).into_par_iter().map(shift).collect::<Vec<_>>();
        let jackknife = jackknife(&shifts.into_iter().collect::<Result<Vec<_>>>()?);
        let covariance = jackknife.plus(model.total_weight.recip(), &inverse);
        Ok(Fit { covariance: Some(problem.unscale_covariance(&covariance)), ..fit })
    }

    /// A block and its estimate, without one of some groups of subjects.
    fn without(
        &self,
        columns: &[usize],
        start: &Parameters,
        (group, groups): (usize, usize),
        error_among: ErrorAmong,
    ) -> Result<(Block<'_>, Parameters)> {
        let kept = |subject: usize| subject % groups != group;
        let counted = Vec::from_iter(self.data.readings.subject_of_row.iter().copied().map(kept));
        let block = Block::new(&self.data, columns, error_among(&counted).as_ref())?;
        let parameters = block.estimate(kept, Some(start));
        Ok((block, parameters))
    }

    fn expected_under(&self, conditional: &Conditional, columns: &[usize]) -> Vec<Vec<f64>> {
        let one = |&column: &usize| match self.data.source(column) {
            (source, _) if !self.data.is_uncertain(source) => {
                (0..self.expected.rows()).map(|row| self.expected.get(row, column)).collect()
            }
            (source, None) => conditional.expected(source),
            (source, Some(times)) => {
                conditional.expected(source).iter().zip(times).map(|(x, by)| x * by).collect()
            }
        };
        columns.iter().map(one).collect()
    }
}

/// The covariance of an estimate, from its values with each group left out.
fn jackknife(values: &[Vec<f64>]) -> Matrix {
    let (count, size) = (values.len() as f64, values[0].len());
    let mean =
        Vec::from_iter((0..size).map(|k| values.iter().map(|own| own[k]).sum::<f64>() / count));
    let mut covariance = Matrix::zeros(size, size);
    for deviation in values.iter().map(|own| difference(own, &mean)) {
        covariance.add_outer((count - 1.0) / count, &deviation, &deviation);
    }
    covariance
}
