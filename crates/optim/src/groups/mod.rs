//! Terms of several columns, in the orthonormal coordinates in which they are penalised.
//!
//! A solver's coordinates are the design's columns, followed by those of each group. A column
//! that belongs to a group has no coordinate of its own.
//!
//! An interaction's group has the axes of its own term and a copy of those of each term that it
//! brings, so it cannot enter without them. This is the latent overlapping group lasso.

mod basis;
mod coordinates;
mod unseen;

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::kernels::{dot, length};
use crate::{ColumnGroup, InputError, Sample};
use basis::Basis;
use unseen::Unseen;

/// Coordinates that are penalised by their Euclidean length.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Group {
    /// What λ is multiplied by.
    pub weight: f64,
    pub coordinates: Range<usize>,
    basis: Basis,
    /// For each coordinate, the standardised coefficients of the basis's columns. The term's own
    /// axes come first.
    matrix: Vec<f64>,
    /// A bound on the factor by which `matrix` can lengthen a vector.
    stretch: f64,
    unseen: Unseen,
}

/// The penalised groups of a design, on some sample.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Groups {
    /// An interaction comes before the terms that it brings.
    list: Vec<Group>,
    /// The number of columns, with the intercept's.
    columns: usize,
    /// For each column and then each group's coordinate, its group.
    owners: Vec<Option<u32>>,
    overlap: bool,
}

impl Groups {
    /// `scaling` has each column's penalty factor and unit. A column is excluded there if its
    /// whole term is aliased, and freed if a free interaction brings it.
    pub fn new(
        sample: &Sample,
        terms: &[ColumnGroup],
        scaling: &mut [(f64, f64)],
    ) -> Result<Self, InputError> {
        check(terms, sample.design.covariates())?;
        for term in terms {
            let mut factors = term.columns.iter().map(|&j| scaling[j].0).filter(|f| f.is_finite());
            if factors.next() == Some(0.0) && factors.all(|factor| factor == 0.0) {
                let usable =
                    Vec::from_iter(term.brings.iter().filter(|&&j| scaling[j].0.is_finite()));
                usable.into_iter().for_each(|&j| scaling[j] = (0.0, 1.0));
            }
        }
        let mut terms =
            Vec::from_iter(terms.iter().filter(|term| term.columns.len() + term.brings.len() > 1));
        terms.sort_by_key(|term| std::cmp::Reverse(term.brings.len()));
        let built: Vec<_> =
            terms.par_iter().map(|term| Group::new(sample, term, scaling)).collect();

        let mut groups =
            Self { columns: scaling.len(), owners: vec![None; scaling.len()], ..Self::default() };
        for group in built {
            for &column in group.basis.own_columns() {
                match group.rank() {
                    0 => scaling[column] = (f64::INFINITY, 1.0),
                    _ => groups.owners[column] = Some(groups.list.len() as u32),
                }
            }
            groups.list.extend((group.rank() > 0).then_some(group));
        }
        // A term is copied before it takes copies of its own.
        for index in 0..groups.list.len() {
            groups.copy_brought(index, scaling);
            let group = &mut groups.list[index];
            let (first, count) = (groups.owners.len(), group.axes().len());
            (group.coordinates, group.stretch) = (first..first + count, group.greatest_stretch());
            groups.owners.resize(first + count, Some(index as u32));
        }
        Ok(groups)
    }

    /// Gives a group the axes of the penalised terms that it brings, and their weights. Where
    /// these terms are in the model, it then enters just when its own axes alone would.
    fn copy_brought(&mut self, index: usize, scaling: &[(f64, f64)]) {
        let basis = &self.list[index].basis;
        let (width, brought) =
            (basis.columns.len(), basis.columns.len() - basis.own_columns().len());
        let places = HashMap::<_, _>::from_iter(basis.columns[..brought].iter().zip(0..));
        let (mut copies, mut squared_weight, mut copied) = (Vec::new(), 0.0, Vec::new());
        let mut copy = |columns: &[usize], axis: &[f64]| {
            let start = copies.len();
            copies.resize(start + width, 0.0);
            for (column, &value) in columns.iter().zip(axis) {
                places.get(column).into_iter().for_each(|place| copies[start + place] = value);
            }
        };
        for &column in &basis.columns[..brought] {
            let (factor, unit) = scaling[column];
            match self.owner(column) {
                Some(term) if !copied.contains(&self.owners[column]) => {
                    term.basis.axes.iter().for_each(|axis| copy(&term.basis.columns, axis));
                    squared_weight += term.factor(scaling).powi(2) * term.rank() as f64;
                    copied.push(self.owners[column]);
                }
                None if factor > 0.0 && factor.is_finite() => {
                    copy(&[column], &[1.0]);
                    squared_weight += (factor * unit).powi(2);
                }
                _ => {}
            }
        }
        self.overlap |= brought > 0;
        let group = &mut self.list[index];
        group.weight =
            (group.factor(scaling).powi(2) * group.rank() as f64 + squared_weight).sqrt();
        group.matrix.extend(copies);
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The group of a column or a coordinate.
    pub fn owner(&self, index: usize) -> Option<&Group> {
        Some(&self.list[(*self.owners.get(index)?)? as usize])
    }

    /// Turns the columns' ℓ1 weights into the coordinates'. A group's is at its first coordinate,
    /// and whatever cannot enter on its own has an infinite one.
    pub fn weigh(&self, weights: &mut Vec<f64>) {
        for group in &self.list {
            group.basis.own_columns().iter().for_each(|&column| weights[column] = f64::INFINITY);
            weights.push(group.weight);
            weights.resize(group.coordinates.end, f64::INFINITY);
        }
    }

    /// Takes every group's part out of `beta`, which has a standardised coefficient for each
    /// column, and returns it on the group's own axes.
    pub fn extract(&self, beta: &mut [f64]) -> Vec<(&Group, Vec<f64>)> {
        self.list.iter().map(|group| (group, group.basis.extract(beta))).collect()
    }
}

impl Group {
    /// A term's own axes, among the columns that are penalised.
    fn new(sample: &Sample, term: &ColumnGroup, scaling: &[(f64, f64)]) -> Self {
        let usable = |column: &usize| scaling[*column].0.is_finite();
        let penalised = |column: &usize| usable(column) && scaling[*column].0 > 0.0;
        let own = Vec::from_iter(term.columns.iter().copied().filter(penalised));
        let brought = term.brings.iter().copied().filter(|j| usable(j) && !own.is_empty());
        let basis = Basis::new(sample, &Vec::from_iter(brought), &own);
        let mut matrix = vec![0.0; basis.axes.len() * basis.columns.len()];
        for (row, axis) in matrix.chunks_mut(basis.columns.len().max(1)).zip(&basis.axes) {
            row[..axis.len()].copy_from_slice(axis);
        }
        let all = term.brings.iter().chain(&term.columns).copied();
        let constant = all.filter(|&j| sample.inverse_scales[j] == 0.0 && !own.is_empty());
        let unseen = Unseen::new(sample, &basis, &Vec::from_iter(constant));
        Self { weight: 0.0, coordinates: 0..0, basis, matrix, stretch: 0.0, unseen }
    }

    /// The term's degrees of freedom, beyond those of the terms that it brings.
    pub fn rank(&self) -> usize {
        self.basis.axes.len()
    }

    pub fn own_columns(&self) -> &[usize] {
        self.basis.own_columns()
    }

    /// The mean of its columns' penalty factors.
    fn factor(&self, scaling: &[(f64, f64)]) -> f64 {
        let columns = self.own_columns();
        columns.iter().map(|&column| scaling[column].0).sum::<f64>() / columns.len() as f64
    }

    fn axes(&self) -> std::slice::ChunksExact<'_, f64> {
        self.matrix.chunks_exact(self.basis.columns.len())
    }

    /// By Gershgorin's theorem where the group is small, and else by the Frobenius norm.
    fn greatest_stretch(&self) -> f64 {
        const SMALL: usize = 64;
        if self.basis.columns.len() > SMALL {
            return length(&self.matrix);
        }
        let row_sum = |axis| self.axes().map(|other| dot(axis, other).abs()).sum::<f64>();
        self.axes().map(row_sum).fold(0.0, f64::max).sqrt()
    }
}

fn check(terms: &[ColumnGroup], covariates: usize) -> Result<(), InputError> {
    let mut owners = vec![None; covariates];
    for (group, term) in terms.iter().enumerate() {
        let fault = |column, fault| Err(InputError::Group { group, column, fault });
        if let Some(&column) = term.columns.iter().chain(&term.brings).find(|&&j| j >= covariates) {
            return fault(column, "is not in the design");
        }
        if let Some(&column) = term.columns.iter().find(|&&j| owners[j].replace(group).is_some()) {
            return fault(column, "is already in a group");
        }
        if let Some(&column) = term.brings.iter().find(|&&j| owners[j] == Some(group)) {
            return fault(column, "is both its own and one that it brings");
        }
    }
    Ok(())
}
