//! Plain matrices, and other points of the path.

use undilute::faer::MatRef;
use undilute::{Options, Solver};

use crate::support::{SMALL, assert_close, dense};

#[test]
fn every_layout_gives_the_fit_of_the_table() {
    let draw = SMALL.draw(0);
    let x = MatRef::from_column_major_slice(draw.w.as_slice(), SMALL.rows, SMALL.columns);
    let by_row = x.transpose().to_owned();
    // Screening leaves out columns, which must still have their places.
    for options in [Options::new(), Options::new().screen(4)] {
        let named = options.fit(&draw.table(), "y").unwrap();
        let expected = Vec::from_iter((0..10).map(|j| named.coefficient(&j.to_string())));
        assert!(expected[2] < 0.0);
        assert_eq!(options.fit_matrix(&x, &draw.y).unwrap().coefficients, expected);
        assert_eq!(
            options.fit_matrix(&by_row.transpose(), &draw.y).unwrap().coefficients,
            expected
        );
        #[cfg(feature = "ndarray")]
        {
            let array = ndarray::Array2::from_shape_fn(x.shape(), |at| x[at]);
            let y = ndarray::Array1::from(draw.y.clone());
            assert_eq!(options.fit_matrix(&array, &y).unwrap().coefficients, expected);
        }
    }
}

#[test]
fn between_its_knots_the_lasso_is_what_interpolation_gives() {
    let draw = SMALL.draw(0);
    let x = MatRef::from_column_major_slice(draw.w.as_slice(), SMALL.rows, SMALL.columns);
    let knots = Options::new()
        .solver(Solver::Lars)
        .tune(undilute::Tune::None)
        .fit_matrix(&x, &draw.y)
        .unwrap();
    for lambda in [0.013, 0.2, 50.0] {
        let direct =
            Options::new().lambda([lambda]).tolerance(1e-10).fit(&draw.table(), "y").unwrap();
        let (found, expected) = (knots.at(lambda).unwrap(), dense(&direct.coefficients, 10));
        assert_close(&found.coefficients, &expected[1..], 1e-8);
        let eta = draw.w.linear_predictor(expected[0], &expected[1..]).unwrap();
        assert_close(&found.predict(&x).unwrap(), &eta, 1e-8);
    }
    assert!(knots.at(-1.0).is_err() && knots.predict(&x.subcols(0, 9)).is_err());
}
