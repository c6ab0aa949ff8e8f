//! The gradient of Cox's partial likelihood, from its definition and without any solver's code.

use undilute::Ties;

pub struct PartialLikelihood<'a> {
    times: &'a [f64],
    events: &'a [f64],
    ties: Ties,
    /// The rows, from the first exit to the last.
    order: Vec<usize>,
}

impl<'a> PartialLikelihood<'a> {
    pub fn new(times: &'a [f64], events: &'a [f64], ties: Ties) -> Self {
        let mut order = Vec::from_iter(0..times.len());
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        Self { times, events, ties, order }
    }

    /// The derivative of minus its logarithm in each row's linear predictor.
    pub fn slopes(&self, eta: &[f64]) -> Vec<f64> {
        let risks = Vec::from_iter(eta.iter().map(|eta| eta.exp()));
        let exits = Vec::from_iter(self.order.chunk_by(|&a, &b| self.times[a] == self.times[b]));
        // Summed from the last exit, since subtracting from the total would cancel.
        let mut at_risk = Vec::from_iter(exits.iter().rev().scan(0.0, |sum, rows| {
            *sum += rows.iter().map(|&row| risks[row]).sum::<f64>();
            Some(*sum)
        }));
        at_risk.reverse();

        let (mut slopes, mut hazard) = (vec![0.0; eta.len()], 0.0);
        for (rows, at_risk) in exits.into_iter().zip(at_risk) {
            let failing = rows.iter().filter(|&&row| self.events[row] == 1.0);
            let (count, failing_risk) =
                (failing.clone().count(), failing.map(|&row| risks[row]).sum::<f64>());
            // Efron's method has the tied rows leave bit by bit, which spares them some of the hazard.
            let mut spared = 0.0;
            for earlier in 0..count {
                let gone =
                    if self.ties == Ties::Efron { earlier as f64 / count as f64 } else { 0.0 };
                let increment = 1.0 / (at_risk - gone * failing_risk);
                hazard += increment;
                spared += gone * increment;
            }
            for &row in rows {
                slopes[row] = risks[row] * (hazard - self.events[row] * spared) - self.events[row];
            }
        }
        slopes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_are_minus_the_martingale_residuals() {
        // Two tied events among three rows: Breslow's hazard is 2/3, and Efron's 1/3 + 1/2.
        for (ties, expected) in
            [(Ties::Breslow, [2.0 / 3.0, -1.0 / 3.0]), (Ties::Efron, [5.0 / 6.0, -5.0 / 12.0])]
        {
            let slopes =
                PartialLikelihood::new(&[2.0, 1.0, 1.0], &[0.0, 1.0, 1.0], ties).slopes(&[0.5; 3]);
            assert!(
                slopes
                    .iter()
                    .zip(expected)
                    .all(|(slope, expected)| (slope - expected).abs() < 1e-12)
            );
        }
    }
}
