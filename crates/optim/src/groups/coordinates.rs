//! An objective, seen through the coordinates of the groups.
//!
//! A list of coordinates here has all of a group's, together and in order, or none of them.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::{Group, Groups};
use crate::kernels::{add_scaled_with, dot_with, kernel, length, short_dot};
use crate::objective::{columns_above, largest_gradient};
use crate::{Coefficients, Objective};

/// Below this length, a vector loop costs more to set up than it saves.
const SHORT: usize = 8;

/// The columns behind some coordinates.
struct Span {
    /// Each column once.
    columns: Vec<usize>,
    /// For each column of each term in turn, its place in `columns`, unless that is their order.
    places: Option<Vec<usize>>,
}

impl Span {
    /// The number of columns, counting each as often as terms have it.
    fn repeats(&self) -> usize {
        self.places.as_ref().unwrap_or(&self.columns).len()
    }

    fn place(&self, repeat: usize) -> usize {
        self.places.as_ref().map_or(repeat, |places| places[repeat])
    }
}

impl Groups {
    /// Each term's first position among the coordinates, and its group if it has one.
    fn terms<'s>(
        &'s self,
        coordinates: &'s [usize],
    ) -> impl Iterator<Item = (usize, Option<&'s Group>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (position, group) = (next, self.owner(*coordinates.get(next)?));
            next += group.map_or(1, |group| group.coordinates.len());
            Some((position, group))
        })
    }

    fn span(&self, coordinates: &[usize]) -> Span {
        let mut repeated = Vec::with_capacity(coordinates.len());
        for (position, group) in self.terms(coordinates) {
            match group {
                Some(group) => repeated.extend(&group.basis.columns),
                None => repeated.push(coordinates[position]),
            }
        }
        if !self.overlap {
            return Span { places: None, columns: repeated };
        }
        let mut columns = repeated.clone();
        columns.sort_unstable();
        columns.dedup();
        let place = |column: &usize| columns.partition_point(|other| other < column);
        Span { places: Some(repeated.iter().map(place).collect()), columns }
    }

    /// The columns that some coordinates move.
    pub fn columns(&self, coordinates: &[usize]) -> Vec<usize> {
        self.span(coordinates).columns
    }

    /// The columns and their standardised coefficients, at a point in the coordinates.
    pub fn expand(&self, coordinates: &[usize], point: &[f64]) -> (Vec<usize>, Vec<f64>) {
        let span = self.span(coordinates);
        let mut repeated = vec![0.0; span.repeats()];
        to_columns(self, coordinates, point, &mut repeated);
        let Some(places) = span.places else { return (span.columns, repeated) };
        let mut beta = vec![0.0; span.columns.len()];
        places.into_iter().zip(repeated).for_each(|(place, value)| beta[place] += value);
        (span.columns, beta)
    }

    /// What the design's coefficients gain from the levels that the sample lacks.
    pub fn unseen(&self, coordinates: &[usize], point: &[f64]) -> Coefficients {
        let mut change = Coefficients::default();
        for (position, group) in self.terms(coordinates) {
            if let Some(group) = group.filter(|group| !group.unseen.is_empty()) {
                let mut beta = vec![0.0; group.basis.columns.len()];
                let own = &coordinates[position..][..group.coordinates.len()];
                to_columns(self, own, &point[position..], &mut beta);
                group.unseen.complete(&beta, &mut change);
            }
        }
        Coefficients::default().plus(&change)
    }

    /// As [`Objective::move_to`].
    pub fn move_to(&self, objective: &mut dyn Objective, at: &[usize], point: &[f64]) -> f64 {
        if self.is_empty() {
            return objective.move_to(at, point);
        }
        let (columns, beta) = self.expand(at, point);
        objective.move_to(&columns, &beta)
    }

    /// As [`Objective::gradient`].
    pub fn gradient(&self, objective: &dyn Objective, coordinates: &[usize], out: &mut [f64]) {
        if self.is_empty() {
            return objective.gradient(coordinates, out);
        }
        let Span { columns, places } = self.span(coordinates);
        let mut gradient = vec![0.0; columns.len()];
        objective.gradient(&columns, &mut gradient);
        if let Some(places) = places {
            gradient = places.iter().map(|&place| gradient[place]).collect();
        }
        to_coordinates(self, coordinates, &gradient, out);
    }

    /// As [`Objective::hessian`].
    pub fn hessian(
        &self,
        objective: &dyn Objective,
        left: &[usize],
        right: &[usize],
        out: &mut [f64],
    ) {
        /// An objective may fill in each of the right-hand columns.
        const BATCH: usize = 48;
        if self.is_empty() {
            return objective.hessian(left, right, out);
        }
        let (rows, columns) = (self.span(left), self.span(right));
        let mut products = Mat::zeros(rows.repeats(), columns.columns.len());
        for (batch, first) in columns.columns.chunks(BATCH).zip((0..).step_by(BATCH)) {
            let mut own = vec![0.0; rows.columns.len() * batch.len()];
            objective.hessian(&rows.columns, batch, &mut own);
            for k in 0..batch.len() {
                let slots = products.col_as_slice_mut(first + k).iter_mut().enumerate();
                slots.for_each(|(i, slot)| *slot = own[rows.place(i) * batch.len() + k]);
            }
        }
        let half = self.rotate(left, products);
        let half = Mat::from_fn(columns.repeats(), left.len(), |k, i| half[(i, columns.place(k))]);
        let whole = self.rotate(right, half);
        for (i, out) in out.chunks_mut(right.len()).enumerate() {
            out.copy_from_slice(whole.col_as_slice(i));
        }
    }

    /// [`to_coordinates`] for each column of a matrix.
    fn rotate(&self, coordinates: &[usize], matrix: Mat<f64>) -> Mat<f64> {
        let (mut out, mut start) = (Mat::zeros(coordinates.len(), matrix.ncols()), 0);
        for (position, group) in self.terms(coordinates) {
            let Some(group) = group else {
                out.row_mut(position).copy_from(matrix.row(start));
                start += 1;
                continue;
            };
            let (count, width) = (group.coordinates.len(), group.basis.columns.len());
            let axes = MatRef::from_row_major_slice(&group.matrix, count, width);
            let (own, out) = (matrix.subrows(start, width), out.subrows_mut(position, count));
            matmul(out, Accum::Replace, axes, own, 1.0, Par::Seq);
            start += width;
        }
        out
    }

    /// The terms of finite weight whose gradient is longer than that weight times a level: the
    /// first for single columns, and the second for groups. Each is given by its first coordinate,
    /// with its gradient, or for a group that gradient's length.
    pub fn terms_above(
        &self,
        objective: &dyn Objective,
        [level, for_groups]: [f64; 2],
        weights: &[f64],
    ) -> Vec<(usize, f64)> {
        if self.is_empty() {
            return columns_above(objective, level, weights);
        }
        let mut terms = self.groups_above(objective, for_groups, weights);
        if weights[..self.columns].iter().any(|weight| weight.is_finite()) {
            terms.extend(columns_above(objective, level, &weights[..self.columns]));
        }
        terms
    }

    /// The greatest ratio of a term's gradient to its weight, and the terms that come near it.
    pub fn largest_gradient(
        &self,
        objective: &dyn Objective,
        weights: &[f64],
    ) -> (f64, Vec<(usize, f64)>) {
        let (mut largest, mut near) =
            largest_gradient(objective, &weights[..objective.dimension()]);
        let groups = self.groups_above(objective, largest, weights).into_iter();
        let ratio = |&(first, length): &(usize, f64)| length / weights[first];
        if let Some(group) = groups.max_by(|a, b| ratio(a).total_cmp(&ratio(b))) {
            largest = ratio(&group);
            near.push(group);
        }
        (largest, near)
    }

    fn groups_above(
        &self,
        objective: &dyn Objective,
        level: f64,
        weights: &[f64],
    ) -> Vec<(usize, f64)> {
        let is_outside = |group: &&Group| weights[group.coordinates.start].is_finite();
        let mut groups = Vec::from_iter(self.list.iter().filter(is_outside));
        let coordinates_of = |groups: &[&Group]| {
            Vec::from_iter(groups.iter().flat_map(|group| group.coordinates.clone()))
        };
        let mut coordinates = coordinates_of(&groups);
        let mut gradient = vec![0.0; coordinates.len()];
        // A rough pass over all columns costs as much as an exact one over an eighth of them.
        if 4 * coordinates.len() > self.columns
            && level > 0.0
            && let Some(rough) = objective.rough_gradient()
        {
            let columns = groups.iter().flat_map(|group| &group.basis.columns);
            let estimates = Vec::from_iter(columns.map(|&column| rough[column].0));
            to_coordinates(self, &coordinates, &estimates, &mut gradient);
            let mut rest = &gradient[..];
            groups.retain(|group| {
                let own = rest.split_off(..group.coordinates.len()).unwrap_or_default();
                let errors = group.basis.columns.iter().map(|&column| rough[column].1.powi(2));
                length(own) + group.stretch * errors.sum::<f64>().sqrt() > level * group.weight
            });
            coordinates = coordinates_of(&groups);
            gradient.truncate(coordinates.len());
        }
        if !groups.is_empty() {
            self.gradient(objective, &coordinates, &mut gradient);
        }
        let mut rest = &gradient[..];
        let above = groups.into_iter().filter_map(|group| {
            let length = length(rest.split_off(..group.coordinates.len())?);
            (length > level * group.weight).then_some((group.coordinates.start, length))
        });
        above.collect()
    }
}

kernel! {
    /// Adds to `out` the coefficients of each term's columns in turn.
    fn to_columns<'a>(
        simd: S,
        groups: &'a Groups,
        coordinates: &'a [usize],
        point: &'a [f64],
        out: &'a mut [f64],
    ) -> () {
        let mut start = 0;
        for (position, group) in groups.terms(coordinates) {
            let Some(group) = group else {
                out[start] += point[position];
                start += 1;
                continue;
            };
            let out = &mut out[start..][..group.basis.columns.len()];
            for (axis, &amount) in group.axes().zip(&point[position..]) {
                match axis.len() {
                    _ if amount == 0.0 => {}
                    ..SHORT => out.iter_mut().zip(axis).for_each(|(out, x)| *out += amount * x),
                    _ => add_scaled_with(simd, out, [amount], [axis]),
                }
            }
            start += out.len();
        }
    }
}

kernel! {
    /// Turns a gradient in each term's columns into one in the coordinates.
    fn to_coordinates<'a>(
        simd: S,
        groups: &'a Groups,
        coordinates: &'a [usize],
        gradient: &'a [f64],
        out: &'a mut [f64],
    ) -> () {
        let mut start = 0;
        for (position, group) in groups.terms(coordinates) {
            let Some(group) = group else {
                out[position] = gradient[start];
                start += 1;
                continue;
            };
            let own = &gradient[start..][..group.basis.columns.len()];
            for (axis, out) in group.axes().zip(&mut out[position..]) {
                *out = if own.len() < SHORT { short_dot(axis, own) } else { dot_with(simd, axis, own) };
            }
            start += own.len();
        }
    }
}
