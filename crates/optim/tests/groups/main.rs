//! Paths over whole terms: against grpreg, the definitions, and a change of coding.

mod coding;
mod conditions;
mod grpreg;

use glm_loss::Loss;
use mesim::{Family, Stream};
use optim::{Column, ColumnGroup, Design, Level, Objective, Path, PenaltyWeights, Point};
use optim::{Rows, Sample};
use prox::{ElasticNet, Lasso, Mcp, Penalty, Scad};

const TOLERANCE: f64 = 1e-8;

/// Two related factors, two numbers, and their responses.
struct Study {
    region: Vec<usize>,
    diet: Vec<usize>,
    age: Vec<f64>,
    dose: Vec<f64>,
    y: Vec<f64>,
}

impl Study {
    fn new(seed: u64, rows: usize, family: Family) -> Self {
        let stream = &mut Stream::new(seed, 0);
        let region = Vec::from_iter((0..rows).map(|_| (4.0 * stream.uniform()) as usize));
        let diet =
            Vec::from_iter(region.iter().map(|r| (r + (2.2 * stream.uniform()) as usize) % 3));
        let age = Vec::from_iter(region.iter().map(|&r| 0.4 * r as f64 + stream.normal()));
        let dose = Vec::from_iter(age.iter().map(|age| stream.normal() - 0.7 * age));
        let eta = (0..rows).map(|i| {
            [0.0, 0.8, -0.5, 0.2][region[i]] + [0.5, 0.0, -0.4][diet[i]] * age[i] + 0.3 * dose[i]
        });
        let y = family.sample(&Vec::from_iter(eta), stream).unwrap();
        Self { region, diet, age, dose, y }
    }

    /// `region + diet + age + dose`, and with interactions `diet:age + region:diet + age:dose`.
    /// `coding` picks the reference levels and the numbers' origins.
    fn design(&self, coding: usize, interactions: bool) -> (Design<'static>, Vec<ColumnGroup>) {
        let indicators = |labels: &[usize], levels: usize| {
            let of = |level| Vec::from_iter(labels.iter().map(|&label| f64::from(label == level)));
            Vec::from_iter((0..levels).filter(|&level| level != coding % levels).map(of))
        };
        let number = |x: &[f64]| vec![Vec::from_iter(x.iter().map(|x| x + 3.0 * coding as f64))];
        let mains = [
            indicators(&self.region, 4),
            indicators(&self.diet, 3),
            number(&self.age),
            number(&self.dose),
        ];
        let (mut columns, mut groups) = (Vec::new(), Vec::<ColumnGroup>::new());
        let mut add = |term: Vec<Vec<f64>>, brought: &[usize]| {
            let brings = brought.iter().flat_map(|&k| groups[k].columns.clone()).collect();
            groups.push(ColumnGroup {
                columns: (columns.len()..).take(term.len()).collect(),
                brings,
            });
            columns.extend(term.into_iter().map(stored));
        };
        mains.iter().for_each(|term| add(term.clone(), &[]));
        for (a, b) in [(1, 2), (0, 1), (2, 3)].into_iter().filter(|_| interactions) {
            let pairs = mains[a].iter().flat_map(|x| mains[b].iter().map(move |z| (x, z)));
            add(
                pairs.map(|(x, z)| x.iter().zip(z).map(|(x, z)| x * z).collect()).collect(),
                &[a, b],
            );
        }
        (Design::new(self.y.len(), columns).unwrap(), groups)
    }

    fn sample<'a>(&'a self, design: &'a Design) -> Sample<'a> {
        Sample::new(design, Rows { response: &self.y, ..Rows::default() }, true).unwrap()
    }
}

/// Sparse if most of it is zero.
fn stored(values: Vec<f64>) -> Column<'static> {
    let filled = (0..).zip(values.iter().copied()).filter(|entry| entry.1 != 0.0);
    let (rows, kept): (Vec<u32>, Vec<f64>) = filled.unzip();
    if 2 * kept.len() > values.len() {
        return Column::Dense(values.into());
    }
    Column::Sparse { rows: rows.into(), values: kept.into() }
}

fn family(index: usize) -> (Family, &'static dyn Loss) {
    match index % 3 {
        0 => (Family::Gaussian { sd: 1.0 }, &glm_loss::Gaussian),
        1 => (Family::Binomial, &glm_loss::Logistic),
        _ => (Family::Poisson, &glm_loss::Poisson),
    }
}

fn penalty(index: usize) -> Box<dyn Penalty> {
    match index {
        0 => Box::new(Lasso),
        1 => Box::new(ElasticNet::new(0.4).unwrap()),
        2 => Box::new(ElasticNet::new(0.0).unwrap()),
        3 => Box::new(Mcp::default()),
        _ => Box::new(Scad::default()),
    }
}

/// Twelve points, from λmax down to `ratio` times that.
fn walk(
    objective: &mut dyn Objective,
    penalty: &dyn Penalty,
    weights: &PenaltyWeights,
    ratio: f64,
) -> Vec<Point> {
    let mut path = Path::new(objective, penalty, weights, TOLERANCE).unwrap();
    let top = path.lambda_max();
    let lambdas = (0..12).map(|k| top * ratio.powf(f64::from(k) / 11.0));
    lambdas.map(|lambda| path.advance(Level::lambda(lambda)).unwrap()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
