//! Firth's estimate against closed forms and its definition.

use faer::Mat;
use glm_loss::{Gamma, Logistic, Loss, LossGradient, Poisson};
use optim::{Coefficients, Design, Equations, NoRoot, Rows, Sample};

fn firth(x: &[f64], rows: Rows, loss: &dyn Loss) -> Result<Coefficients, NoRoot> {
    let design = Design::from_column_major(x, rows.response.len()).unwrap();
    let sample = Sample::new(&design, rows, true).unwrap();
    Equations::new(&sample, &Vec::from_iter(0..design.covariates())).firth(loss)
}

#[test]
fn a_two_by_two_table_gains_a_half_in_each_cell() {
    for counts in [[7, 3, 0, 4], [5, 0, 0, 1], [20, 9, 4, 11], [900, 100, 1, 0]] {
        let cells = (0..4).flat_map(|cell| std::iter::repeat_n(cell, counts[cell as usize]));
        let (x, y): (Vec<f64>, Vec<f64>) =
            cells.map(|cell| (f64::from(cell / 2), f64::from(cell % 2))).unzip();
        let fit = firth(&x, Rows { response: &y, ..Rows::default() }, &Logistic).unwrap();
        let [a, b, c, d] = counts.map(|count| count as f64 + 0.5);
        assert!((fit.intercept - (b / a).ln()).abs() < 1e-7);
        assert!((fit.get(0) - (a * d / (b * c)).ln()).abs() < 1e-7);
    }
}

#[test]
fn each_group_of_counts_gains_a_half() {
    let rows = Rows { response: &[3.0, 4.0, 0.0, 0.0, 0.0], ..Rows::default() };
    let fit = firth(&[0.0, 0.0, 1.0, 1.0, 1.0], rows, &Poisson).unwrap();
    assert!((fit.intercept.exp() - 7.5 / 2.0).abs() < 1e-7);
    assert!(((fit.intercept + fit.get(0)).exp() - 0.5 / 3.0).abs() < 1e-7);
}

#[test]
fn constant_information_changes_nothing() {
    let (x, y) = ([1.0, 2.0, 4.0, 7.0], [0.3, 2.0, 1.1, 9.0]);
    let rows = Rows { response: &y, ..Rows::default() };
    let design = Design::from_column_major(&x, 4).unwrap();
    let sample = Sample::new(&design, rows, true).unwrap();
    let equations = Equations::new(&sample, &[0]);
    let plain = equations.solve(&LossGradient(&Gamma), None, None).unwrap().coefficients();
    assert!((firth(&x, rows, &Gamma).unwrap().get(0) - plain.get(0)).abs() < 1e-7);
}

#[test]
fn no_point_beats_it_under_weights_and_offsets() {
    let y = [0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0];
    let weights = [1.0, 2.0, 0.5, 3.0, 1.0, 4.0, 2.5, 0.0];
    let offset = [0.3, -0.2, 0.0, 1.0, -1.0, 0.5, 0.1, 9.0];
    let rows = Rows { response: &y, weights: Some(&weights), offset: Some(&offset) };
    for (loss, far) in [(&Logistic as &dyn Loss, 7.0), (&Logistic, 900.0), (&Poisson, 7.0)] {
        let x =
            [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, far, 8.0], [1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0]];
        let penalised = |beta: [f64; 3]| {
            let (mut sum, mut information) = (0.0, Mat::<f64>::zeros(3, 3));
            for i in 0..7 {
                let (z, weight) = ([1.0, x[0][i], x[1][i]], weights[i] / 2.0);
                let terms = loss.at(y[i], offset[i] + (0..3).map(|k| z[k] * beta[k]).sum::<f64>());
                sum -= weight * terms.value;
                information += Mat::from_fn(3, 3, |j, k| weight * terms.curvature * z[j] * z[k]);
            }
            sum + 0.5 * information.determinant().ln()
        };
        let fit = firth(&x.concat(), rows, loss).unwrap();
        let best = [fit.intercept, fit.get(0), fit.get(1)];
        for size in [1e-5, 1e-3, 0.03, 0.3] {
            for node in 0..11_i32.pow(3) {
                let shift = |k: usize| size * f64::from(node / 11_i32.pow(k as u32) % 11 - 5);
                let other = penalised([0, 1, 2].map(|k| best[k] + shift(k)));
                assert!(other <= penalised(best) + 1e-12, "{} with {far}", loss.name());
            }
        }
    }
}

#[test]
fn collinear_columns_are_refused() {
    let rows = Rows { response: &[0.0, 1.0, 1.0, 0.0], ..Rows::default() };
    let x = [1.0, 2.0, 4.0, 5.0, /* next column */ 3.0, 5.0, 9.0, 11.0];
    assert_eq!(firth(&x, rows, &Logistic), Err(NoRoot::Collinear(1)));
    let design = Design::from_column_major(&x, 4).unwrap();
    let sample = Sample::new(&design, rows, true).unwrap();
    assert_eq!(Equations::new(&sample, &[0, 1]).infimum(&Logistic, None), None);
}
