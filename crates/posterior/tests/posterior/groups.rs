//! Factors, interactions and products of a noisy column.

use glm_loss::{Gaussian, Logistic, Loss};
use mesim::{Family, Stream};
use optim::{ColumnGroup, Design, ErrorCovariance, Product, Rows, Sample};
use posterior::{Error, Options, Selection};

use crate::chosen;

pub struct Study {
    pub columns: Vec<Vec<f64>>,
    pub response: Vec<f64>,
    groups: Vec<ColumnGroup>,
}

impl Study {
    pub fn new(
        columns: Vec<Vec<f64>>,
        groups: Vec<ColumnGroup>,
        effects: &[(usize, f64)],
        family: Family,
        rng: &mut Stream,
    ) -> Self {
        let response = family.sample(&fitted(&columns, -0.5, effects), rng).unwrap();
        Self { columns, response, groups }
    }

    pub fn select(
        &self,
        loss: &dyn Loss,
        error: Option<&ErrorCovariance>,
        options: Options,
    ) -> Result<Selection, Error> {
        let values = self.columns.concat();
        let design = Design::from_column_major(&values, self.response.len())?;
        let sample =
            Sample::new(&design, Rows { response: &self.response, ..Rows::default() }, true)?;
        posterior::select(&sample, loss, error, &Options { groups: &self.groups, ..options })
    }
}

fn fitted(columns: &[Vec<f64>], intercept: f64, terms: &[(usize, f64)]) -> Vec<f64> {
    let at = |row: usize| terms.iter().map(|&(j, beta)| beta * columns[j][row]).sum::<f64>();
    (0..columns[0].len()).map(|row| intercept + at(row)).collect()
}

pub fn indicators(
    rows: usize,
    levels: usize,
    reference: usize,
    level: impl Fn(usize) -> usize,
) -> Vec<Vec<f64>> {
    let of = |own: usize| (0..rows).map(|row| f64::from(level(row) == own)).collect();
    (0..levels).filter(|&own| own != reference).map(of).collect()
}

pub fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn normals(rows: usize, count: usize, rng: &mut Stream) -> Vec<Vec<f64>> {
    (0..count).map(|_| (0..rows).map(|_| rng.normal()).collect()).collect()
}

fn group(columns: impl IntoIterator<Item = usize>, brings: &[usize]) -> ColumnGroup {
    ColumnGroup { columns: columns.into_iter().collect(), brings: brings.to_vec() }
}

/// A factor of four levels, one of two, a noisy column that goes with the first factor and is
/// multiplied by the second, the factors' interaction, and idle noisy columns.
fn coded(references: [usize; 2], idle: usize) -> (Vec<Vec<f64>>, ErrorCovariance) {
    const ROWS: usize = 600;
    let rng = &mut Stream::new(4, 0);
    let level = |row: usize| row % 7 % 4;
    let four = indicators(ROWS, 4, references[0], level);
    let two = indicators(ROWS, 2, references[1], |row| row % 2).swap_remove(0);
    let x = Vec::from_iter((0..ROWS).map(|row| rng.normal() + 0.5 * level(row) as f64));
    let mut columns = [four.clone(), vec![two.clone(), x.clone(), times(&x, &two)]].concat();
    columns.extend(four.iter().map(|own| times(own, &two)));
    columns.extend(normals(ROWS, idle, rng));
    let variances = (0..columns.len()).map(|j| if j == 4 || j > 8 { 0.3 } else { 0.0 });
    let mut error = ErrorCovariance::diagonal(&Vec::from_iter(variances)).unwrap();
    error.set_products(vec![Product { column: 5, of: 4, times: two }]);
    (columns, error)
}

#[test]
fn the_reference_levels_change_nothing_but_labels() {
    // With many idle columns there is screening, and each column has a block of its own.
    for (idle, forced) in [(3, 0), (3, 3), (300, 0)] {
        let groups = vec![group(0..3, &[]), group([5], &[3, 4]), group(6..9, &[0, 1, 2, 3])];
        let effects = [(0, 1.0), (2, -1.0), (4, 0.3), (5, 0.8), (7, 0.9), (9, 0.2)];
        let (columns, rng) = (coded([0, 0], idle).0, &mut Stream::new(5, 0));
        let mut study = Study::new(columns, groups, &effects, Family::Binomial, rng);
        let factors = Vec::from_iter((0..9 + idle).map(|j| f64::from(j >= forced)));
        let [first, second] = [[0, 0], [2, 1]].map(|references| {
            let error;
            (study.columns, error) = coded(references, idle);
            let options = Options { prior_factors: Some(&factors), ..Options::default() };
            let selection = study.select(&Logistic, Some(&error), options).unwrap();
            let fits = [selection.coefficients(), selection.prediction.clone()]
                .map(|own| fitted(&study.columns, own.intercept, &own.terms));
            (selection.probabilities, fits.concat())
        });
        assert!(first.0[0] > 0.9 && first.0[5] > 0.5, "{:?}", first.0);
        assert_eq!(first.0, second.0);
        assert!(first.1.iter().zip(&second.1).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn an_interaction_brings_terms_that_have_no_effect_alone() {
    let rng = &mut Stream::new(6, 0);
    let mut columns = normals(500, 30, rng);
    let mut groups = Vec::new();
    for (a, b) in (0..30).flat_map(|a| (0..a).map(move |b| (b, a))) {
        groups.push(group([columns.len()], &[a, b]));
        columns.push(times(&columns[a], &columns[b]));
    }
    let (column, brings) = (groups[200].columns[0], groups[200].brings.clone());
    let study = Study::new(columns, groups, &[(column, 0.6)], Family::Gaussian { sd: 1.0 }, rng);
    let selection = study.select(&Gaussian, None, Options::default()).unwrap();
    assert!(selection.monte_carlo.settled);
    assert_eq!(chosen(&selection), [brings[0], brings[1], column]);
    assert!((selection.coefficients().get(column) - 0.6).abs() < 0.15);
    for own in &study.groups {
        let probability = |j: &usize| selection.probabilities[*j];
        assert!(own.brings.iter().all(|j| probability(j) >= probability(&own.columns[0])));
    }

    let mut factors = vec![1.0; study.columns.len()];
    (factors[30], factors[brings[1]]) = (0.0, f64::INFINITY);
    let options = Options { prior_factors: Some(&factors), ..Options::default() };
    assert_eq!(chosen(&study.select(&Gaussian, None, options).unwrap()), [0, 1, 30]);
}

#[test]
fn a_factor_is_one_term_whatever_its_columns_repeat() {
    let rng = &mut Stream::new(7, 0);
    let columns = [indicators(400, 6, usize::MAX, |row| row % 6), normals(400, 2, rng)].concat();
    let family = Family::Gaussian { sd: 1.0 };
    let study = Study::new(columns, vec![group(0..6, &[])], &[(1, 1.5)], family, rng);
    let selection = study.select(&Gaussian, None, Options::default()).unwrap();
    assert_eq!(chosen(&selection), [0, 1, 2, 3, 4]);
    assert_eq!((selection.sets.len(), selection.sets[0].columns.len()), (1, 6));
    assert!((selection.coefficients().get(1) - 1.5).abs() < 0.5);
}

#[test]
fn a_noisy_column_has_its_own_corrected_slope_in_each_sex() {
    const ROWS: usize = 12_000;
    let rng = &mut Stream::new(8, 0);
    let (x, sex) = (normals(ROWS, 1, rng).concat(), indicators(ROWS, 2, 0, |row| row % 2).concat());
    let with_sex = |x: Vec<f64>| vec![x.clone(), sex.clone(), times(&x, &sex)];
    let (groups, effects) = (vec![group([2], &[0, 1])], [(0, 0.4), (2, 1.6)]);
    let mut study = Study::new(with_sex(x.clone()), groups, &effects, Family::Binomial, rng);
    study.columns = with_sex(x.iter().map(|x| x + 0.8 * rng.normal()).collect());
    let mut error = ErrorCovariance::diagonal(&[0.64, 0.0, 0.0]).unwrap();
    error.set_products(vec![Product { column: 2, of: 0, times: sex.clone() }]);
    let fit = study.select(&Logistic, Some(&error), Options::default()).unwrap().coefficients();
    assert!((fit.get(0) - 0.4).abs() < 0.07 && (fit.get(2) - 1.6).abs() < 0.2, "{fit:?}");
}

#[test]
fn intervals_follow_the_effective_rows() {
    let rng = &mut Stream::new(9, 0);
    let family = Family::Gaussian { sd: 1.0 };
    let study = Study::new(normals(400, 1, rng), Vec::new(), &[(0, 1.0)], family, rng);
    let [few, usual, many] = [Some(100.0), None, Some(4e6)].map(|effective_rows| {
        let options = Options { effective_rows, ..Options::default() };
        let estimate = study.select(&Gaussian, None, options).unwrap().effects[0].estimate;
        estimate.upper - estimate.lower
    });
    assert!((few / usual - 2.0).abs() < 0.25 && (usual / many - 100.0).abs() < 12.0);
}

#[test]
fn bad_groups_are_named() {
    let rng = &mut Stream::new(10, 0);
    let mut study = Study::new(normals(30, 210, rng), Vec::new(), &[], Family::Binomial, rng);
    let cases = [
        (vec![group([0, 210], &[])], "column 210, which the design lacks"),
        (vec![group(0..2, &[]), group(1..3, &[])], "group 1 names column 1, which a group has"),
        (vec![group(0..2, &[1])], "both as its own"),
        (vec![group(0..2, &[]), group([2], &[1])], "not all that its group has"),
        (vec![group([0], &[1]), group([1], &[0])], "not all that its group has"),
        (vec![group(5..206, &[])], "column 5 has 201 columns"),
    ];
    for (groups, part) in cases {
        study.groups = groups;
        let message = study.select(&Logistic, None, Options::default()).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
    study.groups.clear();
    let options = Options { effective_rows: Some(0.0), ..Options::default() };
    assert_eq!(study.select(&Logistic, None, options), Err(Error::EffectiveRows { value: 0.0 }));
}
