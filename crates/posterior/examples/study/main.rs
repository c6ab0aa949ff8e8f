//! Measures the posterior's accuracy and calibration on simulated outcomes.
//!
//! `cargo run -p undilute-posterior --example study -- SEED REPLICATES A1 G:poisson data.csv`

mod designs;

use std::time::Instant;

use designs::{Data, Result, Setting};
use optim::{Design, ErrorCovariance, Rows, Sample};
use posterior::{Options, Selection};

const HEADER: &str = "\
| design | ℓ1 error | true | false | expected false | sets | hold an effect | set size | picks over 0.9 true \
| intervals cover | empty | unsettled | draws | ms |
|---|---|---|---|---|---|---|---|---|---|---|---|---|---|";

/// Sums over the replicates.
#[derive(Default)]
struct Tally {
    runs: f64,
    error: f64,
    true_picks: f64,
    false_picks: f64,
    expected_false: f64,
    sets: f64,
    true_sets: f64,
    set_columns: f64,
    sure_picks: f64,
    true_sure_picks: f64,
    covered: f64,
    empty: f64,
    unsettled: f64,
    draws: f64,
    seconds: f64,
}

impl Tally {
    fn add(&mut self, selection: &Selection, truth: &[f64]) {
        let estimates = selection.coefficients();
        self.runs += 1.0;
        self.error += truth
            .iter()
            .enumerate()
            .map(|(j, value)| (estimates.get(j) - value).abs())
            .sum::<f64>();
        for effect in &selection.effects {
            let (value, is_sure) = (truth[effect.column], effect.probability > 0.9);
            self.true_picks += f64::from(value != 0.0);
            self.false_picks += f64::from(value == 0.0);
            self.sure_picks += f64::from(is_sure);
            self.true_sure_picks += f64::from(is_sure && value != 0.0);
            self.covered +=
                f64::from((effect.estimate.lower..=effect.estimate.upper).contains(&value));
        }
        for set in &selection.sets {
            self.sets += 1.0;
            self.true_sets += f64::from(set.columns.iter().any(|&column| truth[column] != 0.0));
            self.set_columns += set.columns.len() as f64;
        }
        self.expected_false += selection.expected_false_picks;
        self.empty += f64::from(selection.effects.is_empty());
        self.unsettled += f64::from(!selection.monte_carlo.settled);
        self.draws += selection.monte_carlo.draws as f64;
    }

    fn cells(&self) -> Vec<String> {
        let ratios = [
            (self.error, self.runs, 2),
            (self.true_picks, self.runs, 1),
            (self.false_picks, self.runs, 2),
            (self.expected_false, self.runs, 2),
            (self.sets, self.runs, 2),
            (self.true_sets, self.sets, 2),
            (self.set_columns, self.sets, 1),
            (self.true_sure_picks, self.sure_picks, 2),
            (self.covered, self.true_picks + self.false_picks, 2),
            (self.empty, self.runs, 2),
            (self.unsettled, self.runs, 2),
            (self.draws, self.runs, 0),
            (1000.0 * self.seconds, self.runs, 0),
        ];
        let cell = |(part, whole, digits): (f64, f64, usize)| {
            if whole > 0.0 { format!("{:.digits$}", part / whole) } else { String::new() }
        };
        ratios.map(cell).into()
    }
}

fn select(setting: &Setting, data: &Data) -> Result<Selection> {
    let design = Design::from_column_major(data.readings.as_slice(), data.readings.rows())?;
    let sample = Sample::new(&design, Rows { response: &data.response, ..Rows::default() }, true)?;
    let error = ErrorCovariance::diagonal(&data.variances)?;
    Ok(posterior::select(&sample, setting.loss(), Some(&error), &Options::default())?)
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [seed, replicates, names @ ..] = &words[..] else {
        return Err("give a seed, a number of replicates, and the settings".into());
    };
    let (seed, replicates) = (seed.parse()?, replicates.parse()?);
    println!("{HEADER}");
    for name in names {
        let (setting, mut tally) = (designs::named(name)?, Tally::default());
        for replicate in 0..replicates {
            let data = setting.draw(seed, replicate)?;
            let start = Instant::now();
            let selection = select(&setting, &data)?;
            tally.seconds += start.elapsed().as_secs_f64();
            tally.add(&selection, &data.truth);
        }
        println!("| {} | {} |", setting.name, tally.cells().join(" | "));
    }
    Ok(())
}
