//! Guesses at where the alternation between the coefficients and the variances will end.

use super::matrix::{Matrix, dot};
use super::ratio::Ratio;

/// What the rounds and levels so far say of the next.
#[derive(Default)]
pub(super) struct Forecast {
    /// The coefficients' answer to a new ratio moves the best ratio on by this share of the change.
    /// A secant measures it, and it changes little from one level to the next.
    share: f64,
    /// The ratio in the last round at this level, and the way from it to the best one.
    last: Option<(Matrix, Matrix)>,
    rounds: usize,
    /// The share of that way to go once guesses are not trusted.
    stride: f64,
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
    pub fn fixed_point(&mut self, current: &Ratio, best: Ratio) -> Ratio {
        let (from, to) = (current.matrix(), best.matrix());
        let gap = to.clone().plus(-1.0, &from);
        if let Some((last_from, last_gap)) = self.last.replace((from.clone(), gap.clone())) {
            if !self.is_trusted() {
                // Turning back halves the stride, which closes in on a point that rounds jump over.
                let turned = dot(&gap.values, &last_gap.values) < 0.0;
                self.stride = if turned { 0.5 * self.stride } else { (1.2 * self.stride).min(1.0) };
            }
            let (cause, effect) = (last_from.plus(-1.0, &from), last_gap.plus(-1.0, &gap));
            let share =
                1.0 + dot(&cause.values, &effect.values) / dot(&cause.values, &cause.values);
            self.share = if share.is_finite() { share.clamp(-1.0, 0.8) } else { 0.0 };
        }
        self.rounds += 1;
        if self.is_trusted() {
            self.stride = 1.0;
            beyond(current, best, self.share / (1.0 - self.share))
        } else if self.stride == 1.0 {
            best
        } else {
            Ratio::nearest(from.plus(self.stride, &gap))
        }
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

/// The ratio past `to` by `share` of its distance from `from`, unless it is near or at a
/// boundary, which would bend the line.
fn beyond(from: &Ratio, to: Ratio, share: f64) -> Ratio {
    if from.rank() != to.rank() {
        return to;
    }
    let end = to.matrix();
    let step = end.clone().plus(-1.0, &from.matrix());
    let past = Ratio::nearest(end.plus(share, &step));
    if past.largest() > 0.5 * to.largest() { past } else { to }
}
