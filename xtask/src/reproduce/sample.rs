//! One measure over the replicates, with its Monte Carlo error.

use std::cmp::Ordering;

use undilute_cli::plot::quantile;

/// A mean is clearly not zero beyond this many standard errors.
const CLEAR: f64 = 2.0;
/// The standard error of fewer replicates is too rough to call anything clear.
const FEWEST_JUDGED: usize = 10;

/// A value for each replicate, or `None` where the method failed.
pub struct Sample(pub Vec<Option<f64>>);

impl Sample {
    /// The values of the replicates that did not fail.
    pub fn values(&self) -> Vec<f64> {
        self.0.iter().flatten().copied().collect()
    }

    /// The difference in each replicate, which cancels the luck that the two share.
    pub fn minus(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| Some(a? - b?)).collect())
    }

    /// The sum in each replicate.
    pub fn plus(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| Some(a? + b?)).collect())
    }

    /// A sample whose mean is the ratio of two totals, with the delta method's standard error.
    /// It is empty if the second total is zero.
    pub fn over(&self, whole: &Self) -> Self {
        let Some((part, size)) = self.mean().zip(whole.mean().filter(|&size| size != 0.0)) else {
            return Self(Vec::new());
        };
        let ratio = part / size;
        let linear = |a: f64, b: f64| ratio + (a - ratio * b) / size;
        Self(self.0.iter().zip(&whole.0).map(|(&a, &b)| Some(linear(a?, b?))).collect())
    }

    pub fn mean(&self) -> Option<f64> {
        let values = self.values();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }

    pub fn standard_error(&self) -> Option<f64> {
        let (values, mean) = (self.values(), self.mean()?);
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let count = values.len() as f64;
        (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt())
    }

    /// The side of zero on which the mean clearly lies; `Equal` if chance could explain it.
    pub fn clear_sign(&self) -> Ordering {
        match self.mean().zip(self.standard_error()) {
            _ if self.values().len() < FEWEST_JUDGED => Ordering::Equal,
            Some((mean, error)) if mean.abs() > CLEAR * error => mean.total_cmp(&0.0),
            _ => Ordering::Equal,
        }
    }

    /// The mean, with its standard error in brackets.
    pub fn mean_text(&self, decimals: usize) -> String {
        let (mean, error) =
            (number(self.mean(), decimals), number(self.standard_error(), decimals));
        self.noting_failures(format!("{mean} ({error})"))
    }

    /// The quantiles at these shares.
    pub fn quantiles_text(&self, shares: &[f64], decimals: usize) -> String {
        let each = shares.iter().map(|&share| number(quantile(&self.values(), share), decimals));
        self.noting_failures(Vec::from_iter(each).join(" / "))
    }

    pub fn noting_failures(&self, text: String) -> String {
        match self.0.len() - self.values().len() {
            0 => text,
            failed => format!("{text}, {failed} failed"),
        }
    }
}

fn number(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(|| "–".to_owned(), |value| format!("{value:.decimals$}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_has_its_standard_error_and_its_failures() {
        assert_eq!(Sample(vec![Some(1.0), None, Some(3.0)]).mean_text(1), "2.0 (1.0), 1 failed");
        assert_eq!(Sample(vec![Some(1.0)]).mean_text(1), "1.0 (–)");
        assert_eq!(Sample(vec![None]).mean_text(1), "– (–), 1 failed");
    }

    #[test]
    fn a_ratio_is_that_of_the_totals() {
        let sample = |values: [f64; 2]| Sample(values.map(Some).into());
        // The residuals from 3/4 of each whole are ±1/4, and the mean whole is 2.
        assert_eq!(sample([1.0, 2.0]).over(&sample([1.0, 3.0])).mean_text(3), "0.750 (0.125)");
        assert_eq!(sample([0.0; 2]).over(&sample([0.0; 2])).mean(), None);
    }

    #[test]
    fn pairing_shows_a_difference_that_the_spread_hides() {
        let high = Sample([Some(-9.0), Some(11.0), Some(1.1)].repeat(4));
        let low = Sample([Some(-10.0), Some(10.0), Some(0.0)].repeat(4));
        assert_eq!(high.clear_sign(), Ordering::Equal);
        assert_eq!(high.minus(&low).clear_sign(), Ordering::Greater);
        assert_eq!(low.minus(&high).clear_sign(), Ordering::Less);
        assert_eq!(Sample(vec![Some(1.0); 2]).clear_sign(), Ordering::Equal);
    }
}
