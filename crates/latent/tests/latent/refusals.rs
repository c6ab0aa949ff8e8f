//! Bad input gets an error that names its cause.

use glm_loss::Logistic;
use latent::{Column, Covariates, Error, Model, calibrate, fit};
use mesim::Stream;

use crate::designs::{Family, Flaw, Measured, Shape, Study};

const BINARY: Shape = Shape::Binary(0.0);

fn spoilt(how: Measured, shape: Shape, spoil: impl FnOnce(&mut Study)) -> Study {
    let mut study = how.study(shape, Family::Logistic, 300, &mut Stream::new(13, 0));
    spoil(&mut study);
    study
}

/// The error of a fit, which a calibration must share.
fn refusal(study: &Study) -> Error {
    let calibrated =
        study.with(|covariates, model| calibrate(covariates, study.rows(), model).map(drop));
    assert_eq!(calibrated.as_ref().err(), study.fit().as_ref().err());
    calibrated.unwrap_err()
}

#[test]
fn a_wholly_blank_predictor() {
    let study = spoilt(Measured::Blank, Shape::Normal, |s| s.columns[1].fill(f64::NAN));
    assert_eq!(refusal(&study), Error::WhollyBlank { column: 1 });
}

#[test]
fn an_auxiliary_column_that_is_never_beside_its_predictor() {
    let study = spoilt(Measured::Validated, Shape::Normal, |s| {
        s.columns[2] = s.columns[0]
            .iter()
            .zip(&s.columns[2])
            .map(|(x, &w)| if x.is_nan() { w } else { f64::NAN })
            .collect();
    });
    assert_eq!(refusal(&study), Error::AuxiliaryApart { auxiliary: 2, predictor: 0 });
}

#[test]
fn rates_that_are_no_better_than_chance_or_contradict_the_data() {
    for (sensitivity, specificity) in [(0.6, 0.4), (0.2, 0.3), (1.1, 0.9)] {
        let rates = Flaw::Rates(sensitivity, specificity);
        let study = spoilt(Measured::Stated, BINARY, |s| s.flaws[0] = rates);
        assert_eq!(refusal(&study), Error::Rates { column: 0, sensitivity, specificity });
    }
    let study = spoilt(Measured::Stated, BINARY, |s| s.flaws[0] = Flaw::Rates(0.3, 0.9));
    assert!(matches!(study.fit(), Err(Error::ImpossibleShare { column: 0, .. })));
    let study = spoilt(Measured::Stated, BINARY, |s| s.columns[0][5] = 2.0);
    assert_eq!(refusal(&study), Error::NotTwoValued { column: 0 });
}

#[test]
fn errors_that_are_negative_too_large_or_unknown() {
    let with = |flaw: Flaw| spoilt(Measured::Blank, Shape::Normal, |s| s.flaws[1] = flaw);
    let sd = (0..300).map(|row| if row == 7 { -0.5 } else { 0.5 }).collect();
    let expected = Error::StandardError { column: 1, row: 7, value: -0.5 };
    assert_eq!(refusal(&with(Flaw::OwnError(sd))), expected);
    assert_eq!(
        refusal(&with(Flaw::Replicate(vec![f64::NAN; 300]))),
        Error::NoReplicates { column: 1 }
    );
    assert_eq!(with(Flaw::Variance(2.0)).fit(), Err(Error::TooNoisy { column: 1 }));
}

#[test]
fn models_that_the_data_do_not_identify() {
    let error =
        |spoil: fn(&mut Study)| spoilt(Measured::Blank, Shape::Normal, spoil).fit().unwrap_err();
    assert_eq!(error(|s| s.columns[1].fill(2.0)), Error::Constant { column: 1 });
    assert_eq!(error(|s| s.response.fill(f64::NAN)), Error::NoResponse);
    let separate =
        |s: &mut Study| s.response = s.columns[1].iter().map(|&x| f64::from(x > 0.0)).collect();
    assert_eq!(error(separate), Error::Unbounded { column: 1 });
    let apart = |s: &mut Study| {
        s.columns[0][..150].fill(f64::NAN);
        s.columns[1][150..].fill(f64::NAN);
    };
    assert_eq!(error(apart), Error::NeverTogether { first: 0, second: 1 });
    assert_eq!(error(|s| s.columns = vec![s.exact[0].clone(); 2]), Error::Collinear { column: 1 });
}

#[test]
fn columns_that_are_malformed_or_too_many() {
    let (a, b) = ([1.0, f64::NAN, 0.0], [0.0, 0.0, 1.0]);
    let covariates = Covariates::new(3, vec![Column::Values(&a), Column::Values(&b)]).unwrap();
    let rows = latent::Rows { response: &b, ..Default::default() };
    let error = |predictors: &[usize]| fit(&covariates, rows, &Model::new(&Logistic, predictors));
    assert_eq!(error(&[2]), Err(Error::NoSuchColumn { column: 2 }));
    assert_eq!(error(&[1, 1]), Err(Error::TwoRoles { column: 1 }));
    assert_eq!(
        covariates.with_category(0..2).unwrap_err(),
        Error::Indicators { column: 0, row: 1 }
    );
    assert!(matches!(
        Covariates::new(1, vec![Column::Values(&[f64::INFINITY])]),
        Err(Error::Input(_))
    ));

    let many = Covariates::new(3, vec![Column::Values(&a); 300]).unwrap();
    let error = fit(&many, rows, &Model::new(&Logistic, &Vec::from_iter(0..300)));
    assert_eq!(error, Err(Error::TooManyColumns { columns: 300, limit: 250 }));
}
