//! Who is at risk at each time when an event happens.

use std::ops::Range;

use rayon::prelude::*;

use crate::FollowUpError;
use crate::error::{Rule, check_length};
use crate::spans::Spans;

/// A time is tied with one that it exceeds by less than this factor, so that the rounding in
/// `2010.3 − 2010.2` does not decide who was at risk.
pub(crate) const SAME_TIME: f64 = 1.0 + 1e-10;
/// With more, the slots of [`Spans`] could outnumber a `u32`.
const MOST_ROWS: usize = 100_000_000;

/// How the partial likelihood treats events at the same time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ties {
    /// The tied rows leave the risk set by equal fractions. This is the more accurate.
    #[default]
    Efron,
    /// Each tied event sees the whole risk set.
    Breslow,
}

/// When each row was watched, and how that ended. A row is at risk after its entry, up to and
/// including its exit.
#[derive(Debug, Clone, Copy, Default)]
pub struct FollowUp<'a> {
    /// The time of the event, or of censoring.
    pub exit: &'a [f64],
    /// 1 for an event and 0 for censoring.
    pub event: &'a [f64],
    /// The time of entry. If absent, every row is at risk from the start.
    pub entry: Option<&'a [f64]>,
    /// A code for each row's stratum, which has a baseline hazard of its own. If absent, all are 0.
    pub strata: Option<&'a [usize]>,
    /// How many subjects each row stands for. Efron's method counts them among the ties, and so
    /// gives the result of repeating the rows. Weights, given later, must include them.
    pub frequencies: Option<&'a [f64]>,
}

impl FollowUp<'_> {
    fn check(&self) -> Result<(), FollowUpError> {
        let rows = self.exit.len();
        if rows > MOST_ROWS {
            return Err(FollowUpError::TooManyRows(rows));
        }
        Rule::NotNegative.check("the exit time", self.exit, rows)?;
        Rule::ZeroOrOne.check("the event", self.event, rows)?;
        check_length("the stratum", self.strata.map_or(rows, <[usize]>::len), rows)?;
        if let Some(frequencies) = self.frequencies {
            Rule::Count.check("the frequency", frequencies, rows)?;
        }
        if let Some(entries) = self.entry {
            Rule::NotNegative.check("the entry time", entries, rows)?;
            for (row, (&entry, &exit)) in entries.iter().zip(self.exit).enumerate() {
                // Each may be moved once to a time that it ties with.
                if exit <= entry * SAME_TIME * SAME_TIME {
                    return Err(FollowUpError::ExitNotAfterEntry { row, entry, exit });
                }
            }
        }
        if self.event.contains(&1.0) { Ok(()) } else { Err(FollowUpError::NoEvents) }
    }
}

/// The distinct event times, stratum by stratum, and the rows at risk at each.
///
/// They are sorted once, and hold no weights, so every fold shares them. Rows keep their order.
///
/// ```
/// use survival::{FollowUp, RiskSets, Ties};
///
/// let (exit, event) = ([5.0, 2.0, 3.0, 9.0], [1.0, 1.0, 0.0, 0.0]);
/// let sets = RiskSets::new(FollowUp { exit: &exit, event: &event, ..Default::default() }, Ties::Efron)?;
/// assert_eq!(sets.times(), [2.0, 5.0]);
/// assert_eq!(sets.sum_at_risk(&[1.0; 4]), [4.0, 2.0]);
///
/// let increments = sets.hazard_increments(&[1.0; 4], &[1.0; 4]);
/// assert_eq!(sets.sum_while_at_risk(&increments), [0.75, 0.25, 0.25, 0.75]);
/// # Ok::<(), survival::FollowUpError>(())
/// ```
#[derive(Debug, Clone)]
pub struct RiskSets {
    ties: Ties,
    times: Vec<f64>,
    strata: Vec<(usize, Range<usize>)>,
    row_spans: Vec<Range<u32>>,
    /// The rows with an event, in the order of their times, and where each time's rows start.
    event_rows: Vec<u32>,
    event_starts: Vec<u32>,
    frequencies: Option<Vec<f64>>,
    pub(crate) spans: Spans,
}

impl RiskSets {
    /// Checks the follow-up, and sorts it.
    pub fn new(follow_up: FollowUp, ties: Ties) -> Result<Self, FollowUpError> {
        follow_up.check()?;
        let FollowUp { exit, event, entry, strata: codes, frequencies } = follow_up;
        // The bits of a float that is not negative are in its order, and `abs` removes −0.
        let key = |row: usize| {
            (codes.map_or(0, |codes| codes[row]), exit[row].abs().to_bits(), row as u32)
        };
        let mut order = Vec::from_iter((0..exit.len()).map(key));
        order.par_sort_unstable();

        let (mut times, mut strata) = (Vec::<f64>::new(), Vec::new());
        let (mut event_rows, mut event_starts) = (Vec::new(), Vec::new());
        let mut row_spans = vec![0..0; exit.len()];
        for stratum in order.chunk_by(|a, b| a.0 == b.0) {
            let first = times.len();
            let rows = stratum.iter().map(|&(_, bits, row)| (f64::from_bits(bits), row as usize));
            for (exit, row) in rows.clone().filter(|&(_, row)| event[row] == 1.0) {
                if times[first..].last().is_none_or(|last| exit > last * SAME_TIME) {
                    times.push(exit);
                    event_starts.push(event_rows.len() as u32);
                }
                event_rows.push(row as u32);
                row_spans[row].end = times.len() as u32;
            }
            let mut end = first;
            for (exit, row) in rows {
                end += times[end..].iter().take_while(|&&time| time <= exit * SAME_TIME).count();
                let missed = |entry: &[f64]| {
                    times[first..end].partition_point(|&time| time <= entry[row] * SAME_TIME)
                };
                let span = &mut row_spans[row];
                span.start = (first + entry.map_or(0, missed)) as u32;
                // An event's span already ends at its own time.
                if span.end == 0 {
                    span.end = end as u32;
                }
            }
            strata.push((stratum[0].0, first..times.len()));
        }
        event_starts.push(event_rows.len() as u32);

        let mut opens_stratum = vec![false; times.len()];
        for (_, times) in strata.iter().filter(|(_, times)| !times.is_empty()) {
            opens_stratum[times.start] = true;
        }
        let (spans, frequencies) =
            (Spans::new(&row_spans, &opens_stratum), frequencies.map(<[f64]>::to_vec));
        Ok(Self { ties, times, strata, row_spans, event_rows, event_starts, frequencies, spans })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_spans.len()
    }

    /// How ties are treated.
    pub fn ties(&self) -> Ties {
        self.ties
    }

    /// The distinct event times of each stratum in turn, increasing within it. Every vector with an
    /// entry for each time is in this order.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// Each stratum's code, increasing, with its positions in [`times`](Self::times).
    pub fn strata(&self) -> &[(usize, Range<usize>)] {
        &self.strata
    }

    /// The positions of the times at which a row is at risk. Its event, if any, is at the last.
    pub fn span(&self, row: usize) -> Range<usize> {
        self.row_spans[row].start as usize..self.row_spans[row].end as usize
    }

    /// The rows with an event at the time in this position.
    pub fn events_at(&self, time: usize) -> impl Iterator<Item = usize> + Clone {
        let positions = self.event_starts[time] as usize..self.event_starts[time + 1] as usize;
        self.event_rows[positions].iter().map(|&row| row as usize)
    }

    pub(crate) fn frequency(&self, row: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |frequencies| frequencies[row])
    }

    /// For each time, the sum of the rows' `values` over those with an event then.
    pub fn sum_events(&self, values: &[f64]) -> Vec<f64> {
        (0..self.times.len())
            .map(|time| self.events_at(time).map(|row| values[row]).sum())
            .collect()
    }

    /// For each time, the sum of the rows' `values` over those at risk then.
    pub fn sum_at_risk(&self, values: &[f64]) -> Vec<f64> {
        assert_eq!(values.len(), self.rows(), "each row needs a value");
        let mut sums = vec![0.0; self.times.len()];
        self.spans.fold_rows(values.iter().copied(), 0.0, |a, b| a + b, &mut sums);
        sums
    }

    /// For each row, the sum of the times' `values` over those at which it is at risk. Of hazard
    /// increments, that is its cumulative baseline hazard.
    pub fn sum_while_at_risk(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.rows()];
        self.spans.sum_times(values, sums.iter_mut(), |out, sum| *out = sum);
        sums
    }

    /// Breslow's increment in the baseline hazard at each time, where each row has the given
    /// relative `risk`, such as exp(η) or its posterior mean. A row of weight zero takes no part.
    pub fn hazard_increments(&self, weights: &[f64], risk: &[f64]) -> Vec<f64> {
        let weighted =
            weights.iter().zip(risk).map(|(&w, risk)| if w > 0.0 { w * risk } else { 0.0 });
        let at_risk = self.sum_at_risk(&Vec::from_iter(weighted));
        let increment =
            |(events, at_risk): (f64, f64)| if events > 0.0 { events / at_risk } else { 0.0 };
        self.sum_events(weights).into_iter().zip(at_risk).map(increment).collect()
    }
}
