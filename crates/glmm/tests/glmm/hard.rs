//! Data that have no estimate, or one that is hard to reach.

use glm_loss::{Gamma, Logistic, Loss, Poisson};
use glmm::{Error, Fit, Model};
use optim::{MixedError, Sample};

use crate::{Visits, assert_close};

fn fit(loss: &dyn Loss, visits: &Visits, slope: bool) -> Result<Fit, Error> {
    let design = visits.design();
    let sample = Sample::new(&design, visits.rows(), true)?;
    Model::new(loss, visits.rows(), &visits.effects(slope))?.fit_with_covariance(&sample, &[0, 1])
}

#[test]
fn degenerate_data_are_named() {
    let with = |y: &dyn Fn(&Visits, usize) -> f64| {
        let visits = Visits::draw(&Logistic, 60, 2, 1);
        Visits { y: (0..visits.y.len()).map(|row| y(&visits, row)).collect(), ..visits }
    };
    let constant = with(&|own, row| (own.subject[row] % 2) as f64);
    assert_eq!(fit(&Logistic, &constant, false), Err(Error::ConstantWithinSubjects));
    let alone = Visits { subject: (0..constant.y.len()).collect(), ..constant };
    assert_eq!(
        fit(&Logistic, &alone, false),
        Err(MixedError::GroupsTooSmall { effects: 1 }.into())
    );

    let separated = with(&|own, row| f64::from(own.x[row] > 0.2));
    let within = with(&|own, row| f64::from(own.x[row] > (own.subject[row] % 5) as f64 - 2.0));
    for slope in [false, true] {
        assert_eq!(fit(&Logistic, &separated, slope), Err(Error::Separated { columns: vec![0] }));
        assert_eq!(fit(&Logistic, &within, slope), Err(Error::SeparatedWithinSubjects));
    }
    let exact = with(&|own, row| (own.x[row] + (own.subject[row] % 5) as f64).exp());
    assert_eq!(fit(&Gamma, &exact, false), Err(MixedError::PerfectFit.into()));
}

#[test]
fn huge_counts_are_fitted() {
    let visits = Visits::draw(&Poisson, 60, 2, 2);
    let count =
        |row: usize| (14.0 + visits.x[row] + (visits.subject[row] % 9) as f64).exp().round();
    let visits = Visits { y: (0..visits.y.len()).map(count).collect(), ..visits };
    let fit = fit(&Poisson, &visits, false).unwrap();
    assert_close(fit.coefficients.get(0), 1.0, 1e-5, "the slope");
    assert_close(fit.summary.covariance[0][0], 6.6, 0.3, "the variance");
}
