//! In wide data, the columns that tell of a noisy one.

use optim::ColumnGroup;

use super::factors::Factors;
use super::{Fit, ROWS_PER_NEIGHBOUR, Readings};
use crate::Error;
use crate::algebra::largest;
use crate::span::{Basis, as_squared_z};

/// A group of exact columns. It is a neighbour as a whole, so that its coding does not matter.
#[derive(Debug)]
struct ExactGroup {
    /// Those that it brings and then its own, as places among the varying columns.
    places: Vec<usize>,
    basis: Basis,
}

#[derive(Debug)]
pub(super) struct Neighbours {
    factors: Factors,
    groups: Vec<ExactGroup>,
    /// The places of the varying columns that are in none of them.
    lone: Vec<usize>,
}

impl Neighbours {
    pub fn new(readings: &Readings, given: &[ColumnGroup]) -> Result<Self, Error> {
        let varying = &readings.varying;
        let places_of = |columns: &[usize]| {
            Vec::from_iter(columns.iter().filter_map(|j| varying.binary_search(j).ok()))
        };
        let (mut groups, mut is_lone) = (Vec::new(), vec![true; varying.len()]);
        for group in given {
            let (brought, own) = (places_of(&group.brings), places_of(&group.columns));
            let places = [&brought[..], &own].concat();
            if own.is_empty() || places.iter().any(|&at| readings.noisy[varying[at]]) {
                continue;
            }
            own.iter().for_each(|&at| is_lone[at] = false);
            if places.len() <= widest_block(readings) {
                let values = places.iter().map(|&at| readings.standardised(varying[at]));
                let (values, weights) = (Vec::from_iter(values), readings.sample.weights());
                let basis = Basis::of_columns(&values, weights, brought.len());
                groups.push(ExactGroup { places, basis });
            }
        }
        let lone = Vec::from_iter((0..varying.len()).filter(|&at| is_lone[at]));
        let factors = Factors::new(readings, lone.iter().map(|&at| varying[at]))?;
        Ok(Self { factors, groups, lone })
    }

    /// What the common factors leave of a standardised column.
    pub fn own_part(&self, readings: &Readings, column: usize) -> Vec<f64> {
        self.factors.remove_from(readings, column)
    }

    /// A column's calibration, given its own part's covariance with each varying column.
    pub fn calibrate(
        &self,
        readings: &Readings,
        column: usize,
        covariance: impl Fn(usize) -> f64,
    ) -> Result<Fit, Error> {
        let (varying, uniqueness) = (&readings.varying, &self.factors.uniqueness);
        // The square of the largest correlation that chance gives among so many columns.
        let chance = -(-2.0 * (varying.len() as f64).ln() / readings.size).exp_m1();
        let least = chance * uniqueness[column];
        let clear = self.lone.iter().filter_map(|&at| {
            let squared = covariance(at).powi(2) / uniqueness[varying[at]];
            (squared > least && varying[at] != column).then_some((varying[at], squared))
        });
        let mut block = largest(clear.collect(), readings.most_neighbours());
        block.insert(0, column);

        let scale = readings.size / uniqueness[column];
        let clear = self.groups.iter().enumerate().filter_map(|(index, group)| {
            let products = Vec::from_iter(group.places.iter().map(|&at| covariance(at)));
            let chi_squared = scale * group.basis.squared_length(&products);
            let squared = as_squared_z(chi_squared, group.basis.0.len()) / scale;
            (squared > least).then_some((index, squared))
        });
        for index in largest(clear.collect(), readings.most_neighbours()) {
            let columns = self.groups[index].places.iter().map(|&at| varying[at]);
            let new = Vec::from_iter(columns.filter(|j| !block.contains(j)));
            if block.len() + new.len() <= widest_block(readings) {
                block.extend(new);
            }
        }
        let scores = self.factors.scores_without(readings, &block);
        let errors = readings.calibrate(&block, scores, 1)?.swap_remove(0);
        Ok(Fit { errors, block: block.into() })
    }
}

fn widest_block(readings: &Readings) -> usize {
    super::WIDEST_BLOCK.min((readings.size / ROWS_PER_NEIGHBOUR) as usize)
}
