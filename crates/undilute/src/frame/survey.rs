//! How the rows were sampled, and the variance that this gives an estimate.

use std::collections::HashMap;

use faer::Mat;

use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::Options;
use crate::table::{Lookup, Table, UsedRows};

/// What weights, frequencies, clusters and strata say about the rows that are used.
pub(crate) struct Survey {
    /// How many observations each row stands for, if that is not one.
    pub frequencies: Option<Vec<f64>>,
    /// Whether the rows have sampling weights.
    pub is_weighted: bool,
    pub units: Option<Units>,
}

/// With fewer degrees of freedom, a standard error may well be half or twice what it should be.
const FEW_DEGREES: f64 = 10.0;

/// The units that were drawn independently within strata: clusters, or else single rows.
pub(crate) struct Units {
    /// Each row's unit. Those with a row that is used come first.
    pub of_row: Vec<usize>,
    /// Each unit's stratum. A unit whose rows were all left out still counts as drawn.
    strata: Vec<usize>,
    /// How many units, and how many strata, have a row that is used.
    pub counts: [usize; 2],
}

impl Survey {
    /// The survey, and each row's weight times its frequency.
    pub(super) fn read(
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
        frequencies: Option<Vec<f64>>,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<(Self, Option<Vec<f64>>)> {
        let not_negative = |weight| if weight >= 0.0 { Ok(()) } else { Err("zero or more") };
        let read = |name: &String| rows.numbers(table, lookup.find(name)?, not_negative);
        let mut weights = options.weights.as_ref().map(read).transpose()?;
        if let (Some(column), Some(all)) = (&options.weights, &weights)
            && all.iter().all(|weight| weight.fract() == 0.0)
            && all.iter().any(|&weight| weight > 1.0)
            && !options.has_design()
            && !options.is_aggregated()
        {
            notes.push(Note::WholeWeights { column: column.clone() });
        }
        // The trials of one row share its error, so they are not independent.
        let shares_error = options.trials.is_some()
            && options.frequency.is_none()
            && options.error.is_stated()
            && options.group.is_none();
        let units = (options.has_design() || shares_error)
            .then(|| Units::read(table, lookup, rows, options, notes))
            .transpose()?;
        let this = Self { frequencies, is_weighted: weights.is_some(), units };
        let freedom = this.freedom().filter(|&own| own < FEW_DEGREES && options.cluster.is_some());
        notes.extend(freedom.map(|freedom| Note::FewClusters { freedom: freedom as usize }));
        weights
            .iter_mut()
            .flatten()
            .zip(0..)
            .for_each(|(weight, row)| *weight *= this.frequency(row));
        let weights = weights.or_else(|| this.frequencies.clone());
        Ok((this, weights))
    }

    /// Whether the likelihood's own curvature gives valid standard errors.
    pub fn is_model_based(&self) -> bool {
        !self.is_weighted && self.units.is_none()
    }

    /// The degrees of freedom of a design-based variance: the units less the strata.
    pub fn freedom(&self) -> Option<f64> {
        self.units.as_ref().map(|units| (units.counts[0] - units.counts[1]) as f64)
    }

    /// The number of observations that a row stands for.
    pub fn frequency(&self, row: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |all| all[row])
    }

    /// The covariance of some totals, given each row's weighted term in each of them.
    pub fn covariance(&self, terms: &[Vec<f64>]) -> Mat<f64> {
        self.sandwich(|sets, multipliers| {
            let count = multipliers.map_or(terms.first().map_or(0, Vec::len), <[f64]>::len);
            let mut totals = Mat::<f64>::zeros(count, terms.len());
            for (k, terms) in terms.iter().enumerate() {
                let totals = totals.col_as_slice_mut(k);
                terms
                    .iter()
                    .enumerate()
                    .for_each(|(row, term)| totals[sets.map_or(row, |all| all[row])] += term);
                totals
                    .iter_mut()
                    .zip(multipliers.unwrap_or_default())
                    .for_each(|(total, m)| *total *= m.sqrt());
            }
            totals.transpose() * &totals
        })
    }

    /// The same, from a function that sums the products of those totals over sets of rows. It takes
    /// each row's set, unless each is alone, and any multiplier for each set.
    pub fn sandwich(
        &self,
        products: impl Fn(Option<&[usize]>, Option<&[f64]>) -> Mat<f64>,
    ) -> Mat<f64> {
        let Some(units) = &self.units else {
            let shares =
                self.frequencies.as_ref().map(|all| Vec::from_iter(all.iter().map(|f| f.recip())));
            return products(None, shares.as_deref());
        };
        // The variance of units about their stratum's mean, as if drawn with replacement.
        let sizes = units.sizes();
        let of_stratum = Vec::from_iter(sizes.iter().map(|size| (size - 1.0).max(1.0).recip()));
        let of_unit = Vec::from_iter(units.strata.iter().map(|&h| sizes[h] * of_stratum[h]));
        let strata = Vec::from_iter(units.of_row.iter().map(|&unit| units.strata[unit]));
        products(Some(&units.of_row), Some(&of_unit)) - products(Some(&strata), Some(&of_stratum))
    }
}

impl Units {
    /// Clusters are numbered within their strata, as surveys label them.
    fn read(
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let find = |name: &Option<String>| name.as_ref().map(|name| lookup.find(name)).transpose();
        let columns = [find(&options.cluster)?, find(&options.design_strata)?];
        let mut is_drawn = vec![true; table.rows()];
        let blanks = columns.iter().flatten().flat_map(|&j| table.columns()[j].missing_rows());
        blanks.for_each(|row| is_drawn[row] = false);
        rows.indices.iter().for_each(|&row| is_drawn[row] = false);
        let others = (0..table.rows()).filter(|&row| is_drawn[row]);
        let drawn = rows.rearranged(rows.indices.iter().copied().chain(others).collect());
        let [clusters, strata] =
            columns.map(|column| column.map(|j| drawn.classes(table, j, notes)).transpose());
        let clusters = clusters?.map_or_else(|| drawn.indices.clone(), |classes| classes.1);
        let (labels, strata) = strata?.unwrap_or_else(|| (Vec::new(), vec![0; drawn.len()]));

        let (mut known, mut of_unit) = (HashMap::new(), Vec::new());
        let unit = |(cluster, &stratum): (usize, &usize)| {
            *known.entry((cluster, stratum)).or_insert_with(|| {
                of_unit.push(stratum);
                of_unit.len() - 1
            })
        };
        let mut of_row = Vec::from_iter(clusters.into_iter().zip(&strata).map(unit));
        of_row.truncate(rows.len());
        let count = |all: &[usize]| all.iter().max().map_or(0, |last| last + 1);
        let counts = [count(&of_row), count(&strata[..rows.len()])];
        let this = Self { of_row, strata: of_unit, counts };

        let lonely = this.sizes()[..counts[1]].iter().position(|&size| size < 2.0);
        match (&options.design_strata, lonely) {
            (Some(name), Some(stratum)) => {
                let problem = format!(
                    "has only one sampling unit in stratum '{}', so its variance cannot be \
                     estimated; merge it with a similar stratum",
                    labels[stratum]
                );
                Err(Error::column(name, problem))
            }
            _ if counts[0] <= counts[1] => {
                let name = options.cluster.as_ref().or(options.design_strata.as_ref());
                let problem =
                    "leaves no two sampling units to compare among the rows that are used";
                Err(Error::column(name.map_or("", String::as_str), problem))
            }
            _ => Ok(this),
        }
    }

    /// The number of units in each stratum.
    fn sizes(&self) -> Vec<f64> {
        let mut sizes = vec![0.0; self.strata.iter().max().map_or(0, |last| last + 1)];
        self.strata.iter().for_each(|&stratum| sizes[stratum] += 1.0);
        sizes
    }

    /// The sum of the rows' terms in each unit.
    pub fn totals(&self, terms: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.strata.len()];
        terms.into_iter().zip(&self.of_row).for_each(|(term, &unit)| totals[unit] += term);
        totals
    }
}
