//! Subjects of like size, laid out side by side.

use std::array::from_fn;
use std::cmp::Reverse;

use optim::Matrix;

use super::lanes::{Lanes, Vectors, WIDTH};

/// Up to [`WIDTH`] subjects, visit by visit. One with fewer visits than the first repeats its last
/// row without weight, and spare lanes repeat the last subject, so every number is a real one.
#[derive(Debug)]
pub(crate) struct Bundle {
    /// Each subject's number, and how many rows it has.
    pub subjects: Vec<(usize, usize)>,
    /// The row in each lane of each visit.
    pub rows: Vec<usize>,
    pub response: Vec<f64>,
    pub weights: Vec<Lanes>,
    /// Each visit's standardised intercept and slopes.
    pub design: Vectors,
}

/// The rows of each subject, among those that are `counted`.
pub(crate) fn rows_by_subject(
    subject_of_row: &[usize],
    counted: impl Fn(usize) -> bool,
) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); subject_of_row.iter().max().map_or(0, |last| last + 1)];
    for (row, &subject) in subject_of_row.iter().enumerate().filter(|own| counted(own.0)) {
        members[subject].push(row);
    }
    members
}

impl Bundle {
    /// Bundles the subjects that have rows. `design` has a row for each random effect.
    pub fn all(
        members: &[Vec<usize>],
        response: &[f64],
        weights: &[f64],
        design: &Matrix,
    ) -> Vec<Self> {
        let mut order = Vec::from_iter((0..members.len()).filter(|&i| !members[i].is_empty()));
        order.sort_by_key(|&subject| Reverse(members[subject].len()));
        let bundle = |subjects: &[usize]| {
            let lanes: [_; WIDTH] =
                from_fn(|lane| &members[subjects[lane.min(subjects.len() - 1)]]);
            let rows_at = |visit: usize| lanes.map(|rows| rows[visit.min(rows.len() - 1)]);
            let weights_at =
                |visit: usize| lanes.map(|rows| rows.get(visit).map_or(0.0, |&row| weights[row]));
            let design_at = |visit: usize| {
                design.rows().map(move |effect| Lanes(rows_at(visit).map(|row| effect[row])))
            };
            let visits = 0..lanes[0].len();
            let rows = Vec::from_iter(visits.clone().flat_map(rows_at));
            Self {
                subjects: subjects.iter().map(|&own| (own, members[own].len())).collect(),
                response: rows.iter().map(|&row| response[row]).collect(),
                rows,
                weights: visits.clone().map(weights_at).map(Lanes).collect(),
                design: Vectors {
                    length: design.height,
                    values: visits.flat_map(design_at).collect(),
                },
            }
        };
        order.chunks(WIDTH).map(bundle).collect()
    }

    /// A value for each lane, from one for each subject.
    pub fn of_subjects(&self, value: impl Fn(usize) -> f64) -> Lanes {
        Lanes(from_fn(|lane| value(self.subjects[lane.min(self.subjects.len() - 1)].0)))
    }

    /// Writes a value for each visit to the rows that are not padding.
    pub fn scatter(&self, values: &[Lanes], scale: f64, out: &mut [f64]) {
        for (lane, &(_, size)) in self.subjects.iter().enumerate() {
            for (rows, value) in self.rows.as_chunks::<WIDTH>().0.iter().zip(&values[..size]) {
                out[rows[lane]] = scale * value.0[lane];
            }
        }
    }

    /// The sum over its subjects.
    pub fn total(&self, values: Lanes) -> f64 {
        values.0[..self.subjects.len()].iter().sum()
    }
}
