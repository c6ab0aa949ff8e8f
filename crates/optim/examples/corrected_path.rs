//! Follows a corrected least-squares fit as its ℓ1 ball grows.

use glm_loss::Gaussian;
use mesim::{Covariates, ErrorVariance, Family, Stream};
use optim::{Design, ErrorCovariance, Glm, Level, Path, PenaltyWeights, Rows, Sample};
use prox::Lasso;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rng = &mut Stream::new(1, 0);
    let x = Covariates::Independent.sample(500, 200, rng)?;
    let y = Family::Gaussian { sd: 0.5 }.sample(x.column(0), rng)?;
    let w = ErrorVariance::Scalar(0.5).add_to(&x, rng)?;

    let design = Design::from_column_major(w.as_slice(), 500)?.with_sketch();
    let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true)?;
    let (error, weights) = (ErrorCovariance::scalar(200, 0.5)?, PenaltyWeights::equal(&sample));
    let mut objective = Glm::new(&sample, &Gaussian, Some(&error))?;
    let mut path = Path::new(&mut objective, &Lasso, &weights, 1e-6)?;
    for radius in [0.4, 0.8, 1.2, 1.6] {
        let point = path.advance(Level::radius(radius))?;
        let found = sample.unscale(&point.columns, &point.beta);
        println!(
            "radius {radius}: {} columns, the first at {:.2}",
            found.terms.len(),
            found.get(0)
        );
    }
    Ok(())
}
