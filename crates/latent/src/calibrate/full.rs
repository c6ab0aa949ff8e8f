//! Calibration under the joint model, with its full covariance.

use optim::Column;

use super::products;
use super::residual::{Block, Plain, Residual, Variances};
use crate::algebra::add_scaled;
use crate::dispersion::Density;
use crate::joint::Moments;
use crate::joint::batch::{Arranger, Batch};
use crate::joint::conditional::{Distribution, normalise};
use crate::joint::layout::{COLUMN_LIMIT, Layout, ROWS_PER_COLUMN};
use crate::joint::likelihood::{Counted, Likelihood, PRIOR_ROWS};
use crate::model::Outcome;
use crate::reading::Noise;
use crate::{Covariates, Error, Model, Result};

/// Each row may need a matrix of its unknown values inverted, at the cube of their number.
const UNKNOWNS_PER_ROW: f64 = 40.0;
/// A path takes each row's distribution as normal, so states are worth summing over only for a
/// covariate that is mostly blank.
const LEAST_BLANK: f64 = 0.5;
/// The squared distance from the maximum, in standard errors, that is near enough for a nuisance.
const TOLERANCE: f64 = 0.1;
/// The truth's own squared distance is about one for each parameter, so this much more is allowed.
const TOLERANCE_PER_PARAMETER: f64 = 1e-3;
/// A search that has not ended in this many steps is drifting where the data say little, and its
/// place serves as well as any other.
const STEP_LIMIT: usize = 100;

/// The mostly blank columns that are read in fewer than two rows for each regressor. Their
/// regressions would be more noise than signal, and could be bent to fit the response: a path would
/// then choose such a column as a proxy for all the others.
fn scarce(covariates: &Covariates, model: &Model) -> Vec<usize> {
    let subjects = covariates.subjects();
    let least = (2.0 * (model.columns().count() + 1) as f64).min((0.5 * subjects).floor());
    model.columns().filter(|&j| subjects - covariates.blank_subjects(j) < least).collect()
}

/// Whether the data are tall enough. It ignores the weights, so that all folds agree.
pub(super) fn suits(covariates: &Covariates, model: &Model) -> bool {
    let subjects = covariates.subjects();
    let unknown = |column: usize| match &covariates.columns[column] {
        reading if reading.product.is_some() => 0.0,
        reading if matches!(reading.noise, Noise::None) => covariates.blank_subjects(column),
        _ => subjects,
    };
    let unknowns = model.columns().map(unknown).sum::<f64>() / subjects;
    model.columns().count() <= COLUMN_LIMIT.min(subjects as usize / ROWS_PER_COLUMN)
        && unknowns <= UNKNOWNS_PER_ROW
        // The factor model can still calibrate a scarce predictor by its auxiliary columns.
        && (model.auxiliary.is_empty()
            || !scarce(covariates, model).iter().any(|column| model.predictors.contains(column)))
}

/// The response takes part in the fit, which keeps it valid when blanks depend on the response. Its
/// coefficients have a prior under which all predictors together have an effect of about one unit.
pub(super) fn calibrate<'a>(
    covariates: &'a Covariates,
    outcome: &Outcome,
    model: &Model,
    density: Density,
) -> Result<(Vec<Column<'a>>, Residual<'a>, Moments)> {
    let scarce = scarce(covariates, model);
    let layout = Layout::new(covariates, outcome, model, LEAST_BLANK, &scarce)?;
    let arranger = Arranger::new(covariates, outcome, &layout, model.loss);
    let batches = &arranger.batches(&outcome.counted())?;
    let ridge = model.predictors.len() as f64 * density.curvature / density.null_dispersion;
    let mut likelihood = Likelihood {
        layout: &layout,
        batches,
        density,
        steps: outcome.steps.as_ref(),
        ridge,
        unfitted_rows: PRIOR_ROWS,
        counted: Counted::All,
        variance_limits: &[],
        rule: 0,
    };
    let start = likelihood.ease_in(likelihood.start(covariates, outcome)?, outcome);
    let tolerance = TOLERANCE + TOLERANCE_PER_PARAMETER * layout.parameters as f64;
    let found = likelihood.maximise(start, tolerance, STEP_LIMIT);

    let filled = |column: usize| {
        let (mean, values) = (layout.own_moments(column).0, &covariates.columns[column].values);
        Vec::from_iter(values.iter().map(|&value| if value.is_nan() { mean } else { value }))
    };
    let (multiples, mut tied) = products::gather(covariates, model.predictors, |column| {
        let variances =
            Variances::Blanks(&covariates.columns[column].blanks, layout.own_moments(column).1);
        layout
            .slot_of(column)
            .is_none()
            .then(|| (filled(column), variances.by_row(covariates.rows)))
    });
    let (mut places, mut blocks) = (vec![None; layout.width()], Vec::new());
    let column = |(place, &column): (usize, &usize)| {
        let reading = &covariates.columns[column];
        if reading.is_perfect() {
            return Column::Dense(reading.values[..].into());
        }
        if let Some(values) = tied.remove(&place) {
            return Column::Dense(values.into());
        }
        layout.slot_of(column).into_iter().for_each(|slot| places[slot] = Some(place));
        let (_, variance) = layout.own_moments(column);
        if variance > 0.0 {
            let rows = reading.blanks.iter().map(|&row| row as usize).collect();
            blocks.push(Block { rows, columns: vec![place], covariance: vec![variance] });
        }
        Column::Dense(filled(column).into())
    };
    let columns = model.predictors.iter().enumerate().map(column).collect();
    let mut filler = Filler { layout: &layout, places, columns, blocks };
    let distribution = Distribution::new(&layout, &found.point.parameters, 0);
    let held_out = Vec::from_iter((0..covariates.rows).filter(|&row| outcome.weights[row] == 0.0));
    for batch in likelihood.batches.iter().chain(&arranger.batches(&held_out)?) {
        filler.fill(batch, &distribution)?;
    }
    let plain = Plain::Blocks { blocks: filler.blocks, columns: model.predictors.len() };
    let residual = Residual { plain, multiples };
    Ok((filler.columns, residual, Moments::new(&layout, &found.point.sums, model.predictors)))
}

struct Filler<'a, 'l> {
    layout: &'l Layout,
    /// For each slot of an imperfect predictor, its place among the predictors.
    places: Vec<Option<usize>>,
    columns: Vec<Column<'a>>,
    blocks: Vec<Block>,
}

impl Filler<'_, '_> {
    fn fill(&mut self, batch: &Batch, distribution: &Distribution) -> Result<()> {
        let mut given = distribution.given(batch).ok_or(Error::NoConvergence)?;
        let (width, mut rows) = (self.layout.width(), batch.rows.iter().peekable());
        for (pattern, covariance) in batch.patterns.iter().zip(&given.covariances) {
            let position = |slot: usize| pattern.latent.iter().position(|&other| other == slot);
            let within = |a: usize, b: usize| {
                position(a)
                    .zip(position(b))
                    .map_or(0.0, |(i, k)| covariance[i * pattern.latent.len() + k])
            };
            let mut alike = Vec::new();
            while let Some(row) = rows.next_if(|row| row.cases.end <= pattern.cases.end) {
                let states =
                    given.means[row.cases.start * width..row.cases.end * width].chunks(width);
                if row.cases.len() == 1 {
                    alike.push(row.index);
                    self.set(row.index, &pattern.latent, &given.means[row.cases.start * width..]);
                    continue;
                }
                // A mixture over states is replaced by the normal with its mean and covariance.
                let shares = &mut given.ln_density[row.cases.clone()];
                normalise(shares);
                let (states, mut mean) = (states.zip(&*shares), vec![0.0; width]);
                states.clone().for_each(|(state, &share)| add_scaled(&mut mean, share, state));
                let discrete =
                    self.layout.discrete.iter().flat_map(|discrete| discrete.slots.clone());
                let products =
                    self.layout.products.iter().filter(|p| p.1 < self.layout.first_normal);
                let discrete = discrete.chain(products.map(|product| product.0));
                let slots = Vec::from_iter(discrete.chain(pattern.latent.iter().copied()));
                self.set(row.index, &slots, &mean);
                self.add_block(vec![row.index], &slots, |a, b| {
                    let between =
                        states.clone().map(|(x, p)| p * (x[a] - mean[a]) * (x[b] - mean[b]));
                    within(a, b) + between.sum::<f64>()
                });
            }
            self.add_block(alike, &pattern.latent, within);
        }
        Ok(())
    }

    fn set(&mut self, row: usize, slots: &[usize], means: &[f64]) {
        for &at in slots {
            if let Some(Column::Dense(values)) =
                self.places[at].map(|place| &mut self.columns[place])
            {
                let slot = self.layout.slots[at];
                values.to_mut()[row] = slot.centre + slot.scale * means[at];
            }
        }
    }

    fn add_block(&mut self, rows: Vec<usize>, slots: &[usize], of: impl Fn(usize, usize) -> f64) {
        let kept = slots.iter().filter_map(|&slot| Some((slot, self.places[slot]?)));
        let (slots, columns): (Vec<_>, Vec<_>) = kept.unzip();
        if !rows.is_empty() && !slots.is_empty() {
            let scale = |slot: usize| self.layout.slots[slot].scale;
            let pairs = slots.iter().flat_map(|&a| slots.iter().map(move |&b| (a, b)));
            let covariance = pairs.map(|(a, b)| of(a, b) * scale(a) * scale(b)).collect();
            self.blocks.push(Block { rows, columns, covariance });
        }
    }
}
