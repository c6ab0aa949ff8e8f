//! Every subset of a few terms, each integrated by importance sampling. The prior is written
//! out again from the README.

use glm_loss::{Evaluation, Gaussian, Logistic, Loss};
use mesim::{Family, Stream};
use optim::ColumnGroup;
use posterior::{Calibration, Covariates, Options};

use crate::Data;
use crate::groups::{Study, indicators, times};

const ROWS: usize = 200;
const COLUMNS: usize = 12;
/// The further draws of the best subset.
const DRAWS: f64 = 4000.0;
/// Subsets this far below the best, by Laplace's approximation, are left out.
const NEGLIGIBLE: f64 = 11.0;

fn normal(x: f64, mean: f64, sd: f64) -> f64 {
    glm_loss::exp(-0.5 * ((x - mean) / sd).powi(2)) / (sd * std::f64::consts::TAU.sqrt())
}

/// The prior density of the effects, with the slab's scale and shape integrated out.
fn slab(effects: &[&[f64]], unit: f64) -> f64 {
    let (mut density, mut total) = (0.0, 0.0);
    for log_scale in (0..16).map(|step| 0.15_f64.ln() + 0.2 * (f64::from(step) + 0.5)) {
        let (weight, scale) =
            (normal(log_scale, 0.6_f64.ln(), 2.0_f64.ln()), unit * log_scale.exp());
        for shape in [1.0_f64, 0.45, 0.2] {
            let (mean, sd) = (scale * (1.0 - shape * shape).sqrt(), scale * shape);
            let one = |term: &&[f64]| {
                let spread = scale / (term.len() as f64).sqrt();
                let all = |sd: f64| term.iter().map(|&b| normal(b, 0.0, sd)).product::<f64>();
                let halves = match **term {
                    [b] => normal(b, mean, sd) + normal(b, -mean, sd),
                    _ => all(0.5 * spread) + all(1.75_f64.sqrt() * spread),
                };
                0.45 * halves + 0.1 * all(3.0 * spread)
            };
            density += weight * effects.iter().map(one).product::<f64>();
            total += weight;
        }
    }
    density / total
}

/// The prior probability of a subset. The forest of an AR(1) design is the chain of its columns.
fn places(is_in: &[bool], factors: &[f64]) -> f64 {
    let given = |rate: f64, beside: f64| -> f64 {
        let chance = |j: usize| {
            let usual = if j > 0 && is_in[j - 1] { beside } else { rate };
            let against = (1.0 / usual - 1.0).ln();
            Logistic.mean(-against - (factors[j] - 1.0) * against.max(2.0))
        };
        (0..COLUMNS).map(|j| if is_in[j] { chance(j) } else { 1.0 - chance(j) }).product()
    };
    let at = |rate: f64| {
        let mixture = 0.6 * given(rate, rate) + 0.2 * given(rate, 0.3) + 0.2 * given(rate, 0.6);
        mixture * (1.0 - rate).powf(COLUMNS as f64 / 5.0 - 1.0)
    };
    (0..100).map(|step| at((f64::from(step) + 0.5) / 100.0)).sum()
}

/// The lower Cholesky factor of a matrix whose lower triangle is given.
fn cholesky(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    let mut l = vec![vec![0.0; size]; size];
    for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let rest = entry(i, j) - (0..j).map(|k| l[i][k] * l[j][k]).sum::<f64>();
        l[i][j] = if i == j { rest.sqrt() } else { rest / l[j][j] };
    }
    l
}

fn solve_transposed(l: &[Vec<f64>], mut x: Vec<f64>) -> Vec<f64> {
    for i in (0..x.len()).rev() {
        x[i] = (x[i] - (i + 1..x.len()).map(|k| l[k][i] * x[k]).sum::<f64>()) / l[i][i];
    }
    x
}

/// One subset, whose first column is the intercept's.
struct Subset<'a> {
    columns: Vec<&'a [f64]>,
    widths: Vec<usize>,
    response: &'a [f64],
    loss: &'a dyn Loss,
    unit: f64,
}

impl Subset<'_> {
    /// The log-likelihood with any dispersion integrated out, and the dispersion's estimate.
    fn evaluate(&self, beta: &[f64], rows: &mut Evaluation) -> (f64, f64) {
        let mut eta = vec![0.0; ROWS];
        for (column, beta) in self.columns.iter().zip(beta) {
            eta.iter_mut().zip(*column).for_each(|(eta, x)| *eta += beta * x);
        }
        self.loss.evaluate(self.response, &eta, None, rows);
        let (loss, half) = (rows.value.iter().sum::<f64>(), 0.5 * ROWS as f64);
        if self.loss.has_dispersion() { (-half * loss.ln(), loss / half) } else { (-loss, 1.0) }
    }

    /// The maximum of the likelihood, with a ridge on groups, and the factor of the information there.
    fn fit(&self) -> (Vec<f64>, Vec<Vec<f64>>) {
        let (x, size) = (&self.columns, self.columns.len());
        let (mut beta, mut l, mut rows) = (vec![0.0; size], Vec::new(), Evaluation::default());
        let of_term = |&width: &usize| vec![6.0 * (width - 1) as f64 / self.unit.powi(2); width];
        let ridge = Vec::from_iter([0.0].into_iter().chain(self.widths.iter().flat_map(of_term)));
        for _ in 0..4 {
            let (_, dispersion) = self.evaluate(&beta, &mut rows);
            let total = |term: &dyn Fn(usize) -> f64| (0..ROWS).map(term).sum::<f64>() / dispersion;
            l = cholesky(size, |j, k| {
                total(&|i| x[j][i] * x[k][i] * rows.curvature[i]) + f64::from(j == k) * ridge[j]
            });
            let mut step = Vec::from_iter(
                (0..size).map(|j| total(&|i| x[j][i] * rows.slope[i]) + ridge[j] * beta[j]),
            );
            for i in 0..size {
                step[i] = (step[i] - (0..i).map(|k| l[i][k] * step[k]).sum::<f64>()) / l[i][i];
            }
            beta.iter_mut().zip(solve_transposed(&l, step)).for_each(|(beta, step)| *beta -= step);
        }
        (beta, l)
    }

    /// The log importance weight of the point whose standard normal coordinates are `z`.
    fn log_weight(&self, (mode, l): &(Vec<f64>, Vec<Vec<f64>>), z: Vec<f64>) -> f64 {
        let proposal: f64 =
            z.iter().enumerate().map(|(j, &z)| (normal(z, 0.0, 1.0) * l[j][j]).ln()).sum();
        let beta = Vec::from_iter(solve_transposed(l, z).iter().zip(mode).map(|(a, b)| a + b));
        let mut rest = &beta[1..];
        let terms = self.widths.iter().map(|&width| rest.split_off(..width).unwrap());
        self.evaluate(&beta, &mut Evaluation::default()).0
            + slab(&Vec::from_iter(terms), self.unit).ln()
            - proposal
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / ROWS as f64
}

fn variance(values: &[f64]) -> f64 {
    mean(&times(values, values)) - mean(values).powi(2)
}

/// Each calibrated column as a term, in standard deviations of its true values.
fn calibrated(data: &Data) -> Vec<Vec<Vec<f64>>> {
    let all = Vec::from_iter(0..COLUMNS);
    let (mut x, residual) = data.with_sample(|sample| {
        let calibration = Calibration::new(sample, Some(&data.error)).unwrap();
        (calibration.expected(&all).unwrap(), calibration.residual_covariance(&all).unwrap())
    });
    for (j, column) in x.iter_mut().enumerate() {
        let (centre, sd) = (mean(column), (variance(column) + residual[j][j]).sqrt());
        column.iter_mut().for_each(|x| *x = (*x - centre) / sd);
    }
    x.into_iter().map(|column| vec![column]).collect()
}

fn enumerate(
    terms: &[Vec<Vec<f64>>],
    response: &[f64],
    loss: &dyn Loss,
    prior: impl Fn(&[bool]) -> f64,
    least_draws: usize,
) -> Vec<f64> {
    let unit = if loss.has_dispersion() { 0.5 * variance(response).sqrt() } else { 1.0 };
    let ones = vec![1.0; ROWS];
    let subsets = Vec::from_iter((0..1 << terms.len()).map(|bits| {
        let is_in = Vec::from_iter((0..terms.len()).map(|j| bits >> j & 1 == 1));
        let inside = || terms.iter().zip(&is_in).filter(|own| *own.1).map(|own| own.0);
        let columns = [&ones].into_iter().chain(inside().flatten()).map(Vec::as_slice).collect();
        let subset =
            Subset { columns, widths: inside().map(Vec::len).collect(), response, loss, unit };
        let log_prior = prior(&is_in).ln();
        let fit = subset.fit();
        let rough = log_prior + subset.log_weight(&fit, vec![0.0; fit.0.len()]);
        (is_in, subset, fit, log_prior, rough)
    }));
    let best = subsets.iter().map(|subset| subset.4).fold(f64::MIN, f64::max);
    let (mut sums, mut total, mut rng) = (vec![0.0; terms.len()], 0.0, Stream::new(1, 0));
    for (is_in, subset, fit, log_prior, rough) in
        subsets.iter().filter(|subset| subset.4 > best - NEGLIGIBLE)
    {
        let draws = least_draws + (DRAWS * (rough - best).exp()) as usize;
        let mut weight = |_| {
            let z = fit.0.iter().map(|_| rng.normal()).collect();
            (log_prior + subset.log_weight(fit, z) - best).exp()
        };
        let mass = (0..draws).map(&mut weight).sum::<f64>() / draws as f64;
        sums.iter_mut().zip(is_in).for_each(|(sum, &is_in)| *sum += mass * f64::from(is_in));
        total += mass;
    }
    sums.iter().map(|sum| sum / total).collect()
}

fn check(family: Family, loss: &dyn Loss, factors: &[f64]) {
    let data = Data::new((ROWS, COLUMNS), 0.5, 0.1, &[(1, 1.0), (2, -0.5), (8, 0.5)], family);
    let options =
        Options { prior_factors: Some(factors), tolerance: Some(0.007), ..Options::default() };
    let sampled = data.select(loss, &options).unwrap().probabilities;
    let prior = |is_in: &[bool]| places(is_in, factors);
    assert_agree(&sampled, &enumerate(&calibrated(&data), &data.response, loss, prior, 20));
}

fn assert_agree(sampled: &[f64], exact: &[f64]) {
    let doubtful = exact.iter().filter(|&&p| (0.1..0.9).contains(&p)).count();
    let gap = sampled.iter().zip(exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(doubtful >= 3 && gap < 0.03, "{sampled:.3?} against {exact:.3?}");
}

#[test]
fn logistic_probabilities_match_enumeration() {
    check(Family::Binomial, &Logistic, &[1.0; COLUMNS]);
}

#[test]
fn gaussian_probabilities_with_prior_factors_match_enumeration() {
    let mut factors = [1.0; COLUMNS];
    (factors[2], factors[5], factors[8]) = (1.5, 0.2, 2.0);
    check(Family::Gaussian { sd: 2.0 }, &Gaussian, &factors);
}

/// What some columns add to the intercept and to others, orthonormalised.
fn orthonormal(columns: &[Vec<f64>], group: &ColumnGroup) -> Vec<Vec<f64>> {
    let mut found = vec![vec![1.0; ROWS]];
    for &column in group.brings.iter().chain(&group.columns) {
        let mut values = columns[column].clone();
        for earlier in &found {
            let slope = mean(&times(&values, earlier));
            values.iter_mut().zip(earlier).for_each(|(x, earlier)| *x -= slope * earlier);
        }
        found.push(times(&values, &[variance(&values).sqrt().recip(); ROWS]));
    }
    found.split_off(1 + group.brings.len())
}

#[test]
fn factors_and_interactions_match_enumeration() {
    for (family, loss) in
        [(Family::Binomial, &Logistic as &dyn Loss), (Family::Gaussian { sd: 2.0 }, &Gaussian)]
    {
        let rng = &mut Stream::new(3, 0);
        let [x, z, lone] = [(); 3].map(|()| Vec::from_iter((0..ROWS).map(|_| rng.normal())));
        let [three, five] =
            [3, 5].map(|levels| indicators(ROWS, levels, 0, |row| row / (levels - 2) % levels));
        let products = vec![times(&x, &three[0]), times(&x, &three[1]), times(&x, &z)];
        let columns = [vec![lone, x, z], three, five, products].concat();
        let group = |columns: &[usize], brings: &[usize]| ColumnGroup {
            columns: columns.to_vec(),
            brings: brings.to_vec(),
        };
        let mut groups = Vec::from_iter((0..3).map(|column| group(&[column], &[])));
        groups.extend([group(&[3, 4], &[]), group(&[5, 6, 7, 8], &[])]);
        groups.extend([group(&[9, 10], &[1, 3, 4]), group(&[11], &[1, 2])]);
        let effects = [(0, 0.2), (1, 0.2), (3, 0.5), (6, 0.7), (9, 0.6), (11, 0.25)];
        let study = Study::new(columns, groups[3..].to_vec(), &effects, family, rng);

        // Five terms share the rate. An interaction has it too, once its two terms are in.
        let prior = |is_in: &[bool]| {
            let chance = |j: usize, rate: f64| {
                let is_possible = j < 5 || (is_in[1] && is_in[if j == 5 { 3 } else { 2 }]);
                let own = if is_possible { rate } else { 0.0 };
                if is_in[j] { own } else { 1.0 - own }
            };
            let at = |rate: f64| (0..7).map(|j| chance(j, rate)).product::<f64>();
            (0..100).map(|step| at((f64::from(step) + 0.5) / 100.0)).sum()
        };
        let terms = Vec::from_iter(groups.iter().map(|own| orthonormal(&study.columns, own)));
        let options = Options { tolerance: Some(0.007), ..Options::default() };
        let all = study.select(loss, None, options).unwrap().probabilities;
        let sampled = Vec::from_iter(groups.iter().map(|own| all[own.columns[0]]));
        assert_agree(&sampled, &enumerate(&terms, &study.response, loss, prior, 2000));
    }
}
