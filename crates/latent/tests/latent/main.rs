//! One program, so that the simulated studies are compiled once.

mod accuracy;
mod awkward;
mod brute_force;
#[path = "../../examples/accuracy/cohorts.rs"]
mod cohorts;
mod cox;
#[path = "../../examples/accuracy/designs.rs"]
mod designs;
mod paths;
mod prediction;
mod products;
mod refusals;
mod sampling;
mod skew;

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
