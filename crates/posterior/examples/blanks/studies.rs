//! The studies with blanks, by name.

use mesim::Stream;

use super::designs::{Family, Measured, Scattered, Shape, Study, autoregressive, blank, noisy};

pub fn named(name: &str, family: Family, rng: &mut Stream) -> Study {
    const ROWS: usize = 2000;
    let mut measured = |how: Measured, shape| how.study(shape, family, ROWS, rng);
    match name {
        "validated" => measured(Measured::Validated, Shape::Normal),
        "binary" => measured(Measured::Validated, Shape::Binary(0.5)),
        "external" => measured(Measured::Externally, Shape::Normal),
        "replicated" => measured(Measured::Replicated, Shape::Normal),
        "own" => measured(Measured::OwnError, Shape::Normal),
        "M" => Scattered::Normal.study(family, ROWS, rng),
        "M-mixed" => Scattered::AndLogNormal.study(family, ROWS, rng),
        "M-noisy" => Scattered::TwoNoisy.study(family, ROWS, rng),
        // A rare outcome. The reference is measured in every case, and in 15% of the others.
        "cases" => {
            let mut study =
                Study::new(family, autoregressive(ROWS, 2, rng), &[1.0, 0.4, -2.5], rng);
            study.columns.push(noisy(&study.exact[0], 1.0, rng));
            blank(&mut study.columns[0], |row| 0.85 * f64::from(study.response[row] < 0.5), rng);
            study
        }
        // A dominant effect that is blank in 30% of the rows.
        "strong" => {
            let mut study =
                Study::new(family, autoregressive(ROWS, 2, rng), &[4.0, 0.7, -0.7], rng);
            blank(&mut study.columns[0], |_| 0.3, rng);
            study
        }
        other => panic!("{other} is not a study"),
    }
}
