//! The crate against lme4, against integrals by brute force, and on hard input.

mod hard;
mod likelihood;
mod paths;
mod peers;

use glm_loss::{Gamma, Gaussian, Logistic, Loss, Poisson};
use mesim::Stream;
use optim::Rows;

/// Visits of subjects, with a column of times and some of covariates.
struct Visits {
    subject: Vec<usize>,
    time: Vec<f64>,
    /// Column by column.
    x: Vec<f64>,
    y: Vec<f64>,
}

const LOSSES: [&dyn Loss; 4] = [&Logistic, &Poisson, &Gamma, &Gaussian];

fn respond(loss: &dyn Loss, eta: f64, rng: &mut Stream) -> f64 {
    let family = match loss.name() {
        "binomial" => mesim::Family::Binomial,
        "poisson" => mesim::Family::Poisson,
        "gamma" => return (eta + 0.5 * rng.normal()).exp(),
        _ => return 30.0 * (eta + rng.normal()),
    };
    family.sample(&[eta], rng).unwrap()[0]
}

impl Visits {
    /// Subjects of 1 to 7 rows, in turn. The first two columns have effects.
    fn draw(loss: &dyn Loss, subjects: usize, columns: usize, seed: u64) -> Self {
        let rng = &mut Stream::new(seed, 0);
        let turns = (0..7).flat_map(|visit| (0..subjects).filter(move |own| own % 7 >= visit));
        let subject = Vec::from_iter(turns);
        let rows = subject.len();
        let effects = Vec::from_iter((0..subjects).map(|_| [rng.normal(), 0.3 * rng.normal()]));
        let time = Vec::from_iter((0..rows).map(|_| 3.0 * rng.uniform()));
        let x = Vec::from_iter((0..rows * columns).map(|_| rng.normal()));
        let eta = |row: usize| {
            let [level, slope] = effects[subject[row]];
            0.8 * x[row] - 0.5 * x[rows + row] + level + slope * time[row]
        };
        let y = (0..rows).map(|row| respond(loss, eta(row), rng)).collect();
        Self { subject, time, x, y }
    }

    fn rows(&self) -> Rows<'_> {
        Rows { response: &self.y, ..Rows::default() }
    }

    fn effects(&self, slope: bool) -> optim::RandomEffects<'_> {
        optim::RandomEffects::new(&self.subject, &[&self.time[..]][..usize::from(slope)]).unwrap()
    }

    fn design(&self) -> optim::Design<'_> {
        optim::Design::from_column_major(&self.x, self.y.len()).unwrap()
    }

    /// The negative log-likelihood of a random intercept, by the trapezoid rule on a fine grid. It
    /// lacks the normalising constant of a dispersion.
    fn brute_force(&self, loss: &dyn Loss, eta: &[f64], variance: f64, dispersion: f64) -> f64 {
        const STEP: f64 = 0.02;
        let mut masses = vec![0.0; self.subject.iter().max().unwrap() + 1];
        for t in (-400..=400).map(|step| f64::from(step) * STEP) {
            let mut depths = vec![0.5 * t * t; masses.len()];
            for ((&subject, &y), eta) in self.subject.iter().zip(&self.y).zip(eta) {
                let value = loss.at(y, eta + t * variance.sqrt()).value;
                depths[subject] += (value - loss.least(y)) / dispersion;
            }
            masses.iter_mut().zip(depths).for_each(|(mass, depth)| *mass += (-depth).exp());
        }
        masses.iter().map(|mass| -(mass * STEP / std::f64::consts::TAU.sqrt()).ln()).sum()
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, what: &str) {
    assert!((found - expected).abs() <= tolerance, "{what}: {found} is not {expected}");
}
