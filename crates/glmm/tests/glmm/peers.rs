//! Unpenalised fits against stored output of glmer, and against the linear mixed model.

use glm_loss::{Gaussian, Logistic, Loss, Poisson};
use glmm::Model;
use optim::{Design, MixedModel, RandomEffects, Rows, Sample, VarianceMethod};

use crate::{Visits, assert_close};

fn column(name: &str) -> Vec<f64> {
    let mut lines = include_str!("../data/visits.csv").lines().map(|line| line.split(','));
    let at = lines.next().unwrap().position(|own| own == name).unwrap();
    lines.map(|mut line| line.nth(at).unwrap().parse().unwrap()).collect()
}

#[test]
fn fits_match_glmer() {
    let subject = Vec::from_iter(column("group").into_iter().map(|group| group as usize));
    let (time, weights) = (column("time"), column("weight"));
    let x = [time.clone(), column("dose")].concat();
    let design = Design::from_column_major(&x, time.len()).unwrap();
    let lines = include_str!("../data/glmer.csv").lines();
    let lines = Vec::from_iter(lines.map(|line| Vec::from_iter(line.split(','))));
    for case in lines.chunk_by(|a, b| a[..4] == b[..4]) {
        let [response, slopes, nodes, weighted, ..] = case[0][..] else { panic!() };
        let loss: &dyn Loss = if response == "count" { &Poisson } else { &Logistic };
        let (y, weights) = (column(response), (weighted == "1").then_some(&weights[..]));
        let rows = Rows { response: &y, weights, offset: None };
        let effects =
            RandomEffects::new(&subject, &[&time[..]][..slopes.parse().unwrap()]).unwrap();
        let model = Model::new(loss, rows, &effects).unwrap().with_nodes(nodes.parse().unwrap());
        let sample = Sample::new(&design, rows, true).unwrap();
        let fit = model.fit_with_covariance(&sample, &[0, 1]).unwrap();
        let (beta, covariance) = (&fit.coefficients, fit.covariance.as_ref().unwrap());
        for line in case {
            let ours = match line[4] {
                "log_likelihood" => vec![fit.summary.log_likelihood],
                "coefficients" => vec![beta.get(0), beta.get(1), beta.intercept],
                "standard_errors" => (0..3).map(|k| covariance[(k, k)].sqrt()).collect(),
                "covariance" => fit.summary.covariance.concat(),
                "effects" => fit.summary.effects.concat(),
                _ => vec![f64::from(fit.summary.singular)],
            };
            assert_eq!(ours.len(), line.len() - 5);
            for (ours, theirs) in ours.into_iter().zip(&line[5..]) {
                assert_close(ours, theirs.parse().unwrap(), 1e-4, &line[..5].join(" "));
            }
        }
    }
}

#[test]
fn least_squares_is_the_linear_mixed_model() {
    let visits = Visits::draw(&Gaussian, 60, 2, 1);
    let design = visits.design();
    let sample = Sample::new(&design, visits.rows(), true).unwrap();
    for effects in [false, true].map(|slope| visits.effects(slope)) {
        let linear = MixedModel::new(&sample, &effects).unwrap();
        let linear = linear.fit(&[0, 1], VarianceMethod::Ml, None).unwrap();
        let model = Model::new(&Gaussian, visits.rows(), &effects).unwrap();
        let fit = model.fit(&sample, &[0, 1], None).unwrap();
        let numbers = |beta: &optim::Coefficients, own: &optim::MixedSummary| {
            let scalars =
                vec![beta.intercept, beta.get(0), own.residual_variance, own.log_likelihood];
            [scalars, own.covariance.concat(), own.effects.concat()].concat()
        };
        let theirs = numbers(&linear.coefficients, &linear.summary);
        for (ours, theirs) in numbers(&fit.coefficients, &fit.summary).into_iter().zip(theirs) {
            assert_close(ours, theirs, 1e-5 * (30.0 + theirs.abs()), "an estimate");
        }
    }
}
