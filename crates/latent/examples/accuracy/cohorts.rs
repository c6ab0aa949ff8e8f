//! Simulated cohorts, for Cox's model.

use mesim::Stream;
use survival::{FollowUp, RiskSets, Ties};

use crate::designs::{Family, Flaw, Measured, Shape, Study, noisy};

/// How a cohort is followed.
#[derive(Debug, Clone, Copy)]
pub struct Cohort {
    /// The share of rows that fail before the study ends.
    pub failing: f64,
    /// If times are known only to an interval, the number of those. Each has as many events.
    pub intervals: Option<usize>,
    pub ties: Ties,
    /// The number of rows in each stratum, if there are strata.
    pub stratum: Option<usize>,
}

impl Cohort {
    pub const fn new(failing: f64) -> Self {
        Self { failing, intervals: None, ties: Ties::Efron, stratum: None }
    }

    /// Each row's exit and event, under the study's true coefficients.
    pub fn times(self, study: &Study, rng: &mut Stream) -> [Vec<f64>; 2] {
        let rows = study.response.len();
        let eta =
            |row: usize| study.exact.iter().zip(&study.truth).map(|(x, b)| b * x[row]).sum::<f64>();
        let times = Vec::from_iter((0..rows).map(|row| -rng.uniform().ln() / eta(row).exp()));
        // Only their order matters, so a time is the share of the events that come before it.
        let mut order = Vec::from_iter(0..rows);
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        let [mut exit, mut event] = [vec![1.0; rows], vec![0.0; rows]];
        let (events, steps) =
            ((self.failing * rows as f64) as usize, self.intervals.unwrap_or(rows));
        for (rank, &row) in order[..events].iter().enumerate() {
            (exit[row], event[row]) = ((rank * steps / events + 1) as f64 / steps as f64, 1.0);
        }
        [exit, event]
    }

    /// The study with its response replaced by an event. A blank response stays blank.
    pub fn follow(self, study: Study, rng: &mut Stream) -> Study {
        let [exit, event] = self.times(&study, rng);
        let strata = self.stratum.map(|size| Vec::from_iter((0..exit.len()).map(|row| row / size)));
        let follow_up = FollowUp {
            exit: &exit,
            event: &event,
            strata: strata.as_deref(),
            ..FollowUp::default()
        };
        let risk_sets = Some(RiskSets::new(follow_up, self.ties).unwrap());
        let response =
            event.iter().zip(&study.response).map(|(event, y)| event + 0.0 * y).collect();
        Study { risk_sets, response, ..study }
    }

    /// A log hazard ratio of 1 for a standard normal predictor, whose reliability is 0.5.
    pub fn diluted(self, rows: usize, rng: &mut Stream) -> Study {
        let x = noisy(&vec![0.0; rows], 1.0, rng);
        let mut study = Study::new(Family::Poisson, vec![x], &[1.0, 0.0], rng);
        (study.columns[0], study.flaws[0]) =
            (noisy(&study.exact[0], 1.0, rng), Flaw::Variance(1.0));
        self.follow(study, rng)
    }

    pub fn measured(self, how: Measured, shape: Shape, rows: usize, rng: &mut Stream) -> Study {
        self.follow(how.study(shape, Family::Logistic, rows, rng), rng)
    }
}
