//! The one rule for repeating a measurement, and what comes of one.

use anyhow::Result;

/// What became of one entrant on one case.
pub enum Outcome {
    Timed {
        seconds: f64,
        /// How good the answer is; may be empty.
        quality: String,
    },
    /// It was stopped after this many seconds.
    OverLimit(f64),
    /// It does not solve this kind of problem, or plainly cannot be the fastest at it.
    Inapplicable,
    NotInstalled,
    Failed,
}

/// The least of the times that `run` returns: of five, or of fewer once they have taken a second,
/// or of as many as fill a tenth of one.
pub fn fastest(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (mut least, mut total, mut runs) = (f64::INFINITY, 0.0, 0);
    while total < 0.1 || runs < 5 && total < 1.0 {
        let seconds = run()?;
        (least, total, runs) = (least.min(seconds), total + seconds, runs + 1);
    }
    Ok(least)
}
