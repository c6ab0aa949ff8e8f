//! Running every method on every replicate of every setting.

use std::fmt::Display;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use undilute::mesim::Stream;

use super::results::{Record, Results};

/// What the command line says about all simulations.
#[derive(Clone, Copy)]
pub struct Runner {
    pub seed: u64,
    pub replicates: Replicates,
}

/// How many data sets to draw for each setting.
#[derive(Clone, Copy)]
pub enum Replicates {
    /// Each simulation's own number.
    Full,
    /// A fiftieth of that.
    Quick,
    Given(usize),
}

/// A comparison of methods on random data.
pub struct Simulation<'a, Setting, Data, Method, const MEASURES: usize> {
    /// Names its progress bar and its CSV file.
    pub name: &'static str,
    pub replicates: usize,
    pub settings: &'a [Setting],
    pub methods: &'a [(&'static str, Method)],
    pub measures: [&'static str; MEASURES],
    /// Draws one data set. An error here is a mistake in the study, and ends it.
    pub draw: fn(&Setting, &mut Stream) -> Result<Data>,
    /// Applies one method. An error here is a result, and is recorded.
    pub measure: fn(&Data, &Method) -> Result<[f64; MEASURES]>,
}

impl Runner {
    /// The random numbers of a replicate. Settings share them, so their results can be paired.
    pub fn stream(self, replicate: usize) -> Stream {
        Stream::new(self.seed, replicate as u64)
    }

    pub fn run<Setting: Display + Sync, Data, Method: Sync, const MEASURES: usize>(
        self,
        simulation: Simulation<Setting, Data, Method, MEASURES>,
    ) -> Result<Results> {
        let Simulation { name, settings, methods, draw, measure, .. } = simulation;
        let replicates = match self.replicates {
            Replicates::Full => simulation.replicates,
            Replicates::Quick => simulation.replicates.div_ceil(50),
            Replicates::Given(count) => count,
        };
        let data_sets = settings.len().saturating_mul(replicates);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")?;
        let progress = ProgressBar::new(data_sets as u64).with_style(style).with_message(name);

        let run_data_set = |index: usize| -> Result<Vec<Record>> {
            let (setting, replicate) = (index / replicates, index % replicates);
            let data = draw(&settings[setting], &mut self.stream(replicate))?;
            let records = Vec::from_iter(methods.iter().map(|(name, method)| {
                let outcome = measure(&data, method).and_then(|values| {
                    ensure!(
                        values.iter().all(|value| value.is_finite()),
                        "a measure is not finite"
                    );
                    Ok(values.to_vec())
                });
                let outcome = outcome.map_err(|error| format!("{error:#}"));
                Record { setting, replicate, method: name, outcome }
            }));
            progress.inc(1);
            Ok(records)
        };
        let records: Result<Vec<_>> = (0..data_sets).into_par_iter().map(run_data_set).collect();
        progress.finish_and_clear();
        Ok(Results {
            name,
            replicates,
            settings: settings.iter().map(Setting::to_string).collect(),
            methods: methods.iter().map(|method| method.0).collect(),
            measures: simulation.measures.into(),
            records: records?.into_iter().flatten().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One method passes a uniform draw on; the other fails on the large ones.
    fn simulate(seed: u64, threads: usize) -> Result<Results> {
        let simulation = Simulation {
            name: "uniform",
            replicates: 200,
            settings: &[1.0, 2.0],
            methods: &[("sound", 2.0), ("fragile", 1.0)],
            measures: ["value"],
            draw: |scale, rng| Ok(scale * rng.uniform()),
            measure: |&value, &limit| {
                ensure!(value < limit, "too \"large\"");
                Ok([value])
            },
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        pool.install(|| Runner { seed, replicates: Replicates::Full }.run(simulation))
    }

    #[test]
    fn results_depend_on_the_seed_and_not_on_the_threads() -> Result<()> {
        assert_eq!(simulate(1, 1)?.csv(), simulate(1, 3)?.csv());
        assert_ne!(simulate(1, 1)?.csv(), simulate(2, 1)?.csv());
        Ok(())
    }

    #[test]
    fn failures_are_counted_and_kept() -> Result<()> {
        let results = simulate(1, 1)?;
        let large = results.sample(1, "sound", "value").values().into_iter().filter(|&x| x >= 1.0);
        let large = large.count();
        assert!(large > 0);
        assert_eq!(results.failures().count(), large);
        assert!(results.means("value", 2).contains(&format!("{large} failed")));
        assert_eq!(results.csv().lines().count(), 1 + 2 * 2 * 200);
        assert_eq!(results.csv().matches(r#""fragile",,"too ""large""""#).count(), large);
        Ok(())
    }
}
