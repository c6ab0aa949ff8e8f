//! Shows that noise in η inflates a loss, and that the corrected loss takes the inflation out.

use glm_loss::{Loss, Poisson};

fn main() {
    let (y, eta, q) = (2.0, 0.5, 0.4_f64);
    // Three points with these weights match a normal distribution's first five moments.
    let noise = [(-(3.0 * q).sqrt(), 1.0 / 6.0), (0.0, 2.0 / 3.0), ((3.0 * q).sqrt(), 1.0 / 6.0)];
    let (mut naive, mut corrected) = (0.0, 0.0);
    for (error, weight) in noise {
        naive += weight * Poisson.at(y, eta + error).value;
        corrected += weight * Poisson.corrected(y, eta + error, q).expect("it has one").value;
    }
    println!("true {:.3}  naive {naive:.3}  corrected {corrected:.3}", Poisson.at(y, eta).value);
}
