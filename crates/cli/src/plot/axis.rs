//! Axes: their range, their ticks, and where a value falls on them.

use super::canvas::shorten;

/// The share of the data's range that is left free at each end.
const PADDING: f64 = 0.04;

/// One axis of a panel. It stretches to hold everything on the panel.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) label: String,
    kind: Kind,
    reversed: bool,
    included: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Linear,
    Count,
    Log,
    Categories(Vec<String>),
}

impl Axis {
    fn new(label: &str, kind: Kind) -> Self {
        Self { label: label.to_owned(), kind, reversed: false, included: Vec::new() }
    }

    /// An evenly spaced axis.
    pub fn linear(label: &str) -> Self {
        Self::new(label, Kind::Linear)
    }

    /// An evenly spaced axis from zero, with ticks at whole numbers only.
    pub fn count(label: &str) -> Self {
        Self::new(label, Kind::Count).including([0.0, 1.0])
    }

    /// A logarithmic axis. Values that are not positive are left out.
    pub fn log(label: &str) -> Self {
        Self::new(label, Kind::Log)
    }

    /// An axis whose positions 0, 1, … have these names.
    pub fn categories(label: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| shorten(name.as_ref()));
        Self::new(label, Kind::Categories(names.collect()))
    }

    /// The axis, running from right to left or from top to bottom.
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    /// The axis, stretched to hold these values too.
    pub fn including(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.included.extend(values);
        self
    }

    pub(super) fn category_count(&self) -> usize {
        if let Kind::Categories(names) = &self.kind { names.len() } else { 0 }
    }

    /// The value on an even scale, if it has a place. The bound keeps differences finite.
    fn even(&self, value: f64) -> Option<f64> {
        Some(if self.kind == Kind::Log { value.log10() } else { value })
            .filter(|even| even.abs() < f64::MAX / 8.0)
    }

    pub(super) fn holding(&self, values: impl Iterator<Item = f64>) -> Scale<'_> {
        if let count @ 1.. = self.category_count() {
            return Scale { axis: self, low: -0.5, high: count as f64 - 0.5 };
        }
        let values = values.chain(self.included.iter().copied());
        let (low, high) = extent(values.filter_map(|value| self.even(value))).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let padding = if size < 1e-300 {
            1.0
        } else if high - low <= 1e-12 * size {
            0.5 * size
        } else {
            PADDING * (high - low)
        };
        Scale { axis: self, low: low - padding, high: high + padding }
    }
}

/// The least and the greatest of the finite values.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// An axis with its range, on the even scale.
pub(super) struct Scale<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

impl Scale<'_> {
    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> Option<f64> {
        let share = (self.axis.even(value)? - self.low) / (self.high - self.low);
        Some(if self.axis.reversed { 1.0 - share } else { share }.clamp(0.0, 1.0))
    }

    /// Each tick's share of the axis, and its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let (low, high) = (self.low, self.high);
        let ticks = match &self.axis.kind {
            Kind::Categories(names) => (0..).map(f64::from).zip(names.iter().cloned()).collect(),
            Kind::Linear => round_numbers(low, high, 0.0),
            Kind::Count => round_numbers(low, high, 1.0),
            Kind::Log if high - low < 1.0 => round_numbers(10f64.powf(low), 10f64.powf(high), 0.0),
            Kind::Log => round_powers(low, high),
        };
        ticks.into_iter().filter_map(|(value, label)| Some((self.share(value)?, label))).collect()
    }
}

/// The multiples in a range of 1, 2 or 5 times a power of ten: at most eight, with their labels.
fn round_numbers(low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / 7.5).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|k| k * power >= rough).unwrap_or(10.0);
    let multiples = (0..8).map(|k| ((low / step).ceil() + f64::from(k)) * step);
    multiples.filter(|&value| value <= high).map(|value| (value, label(value, step))).collect()
}

/// Powers of ten between two exponents, with 2 and 5 times each if there is room.
fn round_powers(low: f64, high: f64) -> Vec<(f64, String)> {
    let multiples: &[f64] = if high - low < 2.7 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let exponents = (low.floor() as i32..=high as i32).step_by(1 + (high - low) as usize / 7);
    let ticks = exponents.map(|exponent| 10f64.powi(exponent)).flat_map(|power| {
        multiples.iter().map(move |multiple| (multiple * power, label(multiple * power, power)))
    });
    ticks.filter(|tick| (low..=high).contains(&tick.0.log10())).collect()
}

/// A number with as many digits as tell it from one that is `step` away.
pub(super) fn label(value: f64, step: f64) -> String {
    let exponent = |number: f64| (number.abs().log10() + 1e-9).floor();
    if value == 0.0 {
        "0".to_owned()
    } else if (0.99e-4..1e6).contains(&step) {
        format!("{value:.*}", -exponent(step) as usize)
    } else {
        format!("{value:.*e}", (exponent(value) - exponent(step)).min(15.0) as usize)
    }
}
