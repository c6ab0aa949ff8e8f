//! Guesses at where the alternation between the coefficients and the variances will end.

use super::matrix::{Matrix, dot};
use super::ratio::Ratio;

/// What the rounds and levels so far say of the next.
#[derive(Default)]
pub(super) struct Forecast {
    /// The coefficients' answer to a new ratio moves the best ratio on by this share of the change.
    /// A secant measures it, and it changes little from one level to the next.
    share: f64,
    /// The ratio in the last round at this level, and the best one for its coefficients.
    last: Option<(Matrix, Matrix)>,
    rounds: usize,
    /// Where the alternation ended at this level and the one before.
    settled: Option<Ratio>,
    earlier: Option<Ratio>,
}

impl Forecast {
    /// Many rounds at one level mean that the selected set jumps back and forth, or that the
    /// likelihood is far from quadratic. Guesses then mislead.
    pub fn is_trusted(&self) -> bool {
        const PATIENCE: usize = 12;
        self.rounds <= PATIENCE
    }

    /// Where to go when the coefficients fitted at `current` call for `best`.
    pub fn fixed_point(&mut self, current: &Ratio, best: Matrix) -> Ratio {
        let (from, best) = (current.matrix(), Ratio::nearest(best));
        let to = best.matrix();
        if let Some((last_from, last_to)) = self.last.replace((from.clone(), to.clone())) {
            let (cause, effect) =
                (last_from.plus(-1.0, &from).values, last_to.plus(-1.0, &to).values);
            let share = dot(&cause, &effect) / dot(&cause, &cause);
            self.share = if share.is_finite() { share.clamp(-1.0, 0.8) } else { 0.0 };
        }
        self.rounds += 1;
        if !self.is_trusted() {
            return best;
        }
        beyond(current, best, self.share / (1.0 - self.share))
    }

    /// Ends the alternation.
    pub fn settle(&mut self, ratio: Ratio) {
        (self.last, self.rounds, self.settled) = (None, 0, Some(ratio));
    }

    /// Continues the line through the last two levels' ratios by `ahead` times their distance.
    pub fn at_next_level(&mut self, ahead: f64) -> Option<Ratio> {
        let now = self.settled.take()?;
        Some(match self.earlier.replace(now.clone()) {
            Some(earlier) => beyond(&earlier, now, ahead),
            None => now,
        })
    }
}

/// The ratio past `to` by `share` of its distance from `from`. The boundary bends any such line.
fn beyond(from: &Ratio, to: Ratio, share: f64) -> Ratio {
    if from.rank() != to.rank() {
        return to;
    }
    let end = to.matrix();
    let step = end.clone().plus(-1.0, &from.matrix());
    Ratio::nearest(end.plus(share, &step))
}
