//! Regression dilution: error in a covariate shrinks its slope to the reliability times the truth.

use mesim::{Covariates, ErrorVariance, Family, Stream};

fn main() -> mesim::Result<()> {
    let rng = &mut Stream::new(1, 0);
    let x = Covariates::Independent.sample(100_000, 1, rng)?;
    let y = Family::Gaussian { sd: 1.0 }.sample(&x.linear_predictor(0.0, &[1.0])?, rng)?;

    println!("error variance  slope  theory");
    for variance in [0.0, 0.25, 1.0, 4.0] {
        let w = ErrorVariance::Scalar(variance).add_to(&x, rng)?;
        let slope = dot(w.column(0), &y) / dot(w.column(0), w.column(0));
        println!("{variance:14.2}  {slope:5.3}  {:6.3}", 1.0 / (1.0 + variance));
    }
    Ok(())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
