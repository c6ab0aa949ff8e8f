//! Measures the bias and the coverage where covariates have blanks.
//!
//! `cargo run -p undilute-posterior --example blanks -- SEED REPLICATES M validated:Gaussian`

#[allow(dead_code, reason = "that study has more designs than this one")]
#[path = "../../../latent/examples/accuracy/designs.rs"]
mod designs;
mod fit;
mod studies;

use designs::{Family, Study};
use mesim::Stream;
use posterior::Options;

/// How one coefficient fared over many data sets.
#[derive(Debug, Clone, Copy, Default)]
struct Score {
    truth: f64,
    bias: f64,
    squared_error: f64,
    coverage: f64,
}

/// Scores each coefficient, and last the intercept. One that is not chosen counts as exactly zero.
fn score(seed: u64, runs: u64, make: impl Fn(&mut Stream) -> Study) -> Vec<Score> {
    let (mut scores, share) = (Vec::new(), 1.0 / runs as f64);
    for run in 0..runs {
        let study = make(&mut Stream::new(seed, run));
        let selection = fit::select(&study, &Options::default());
        let mut estimates = vec![None; study.exact.len()];
        selection
            .effects
            .iter()
            .for_each(|effect| estimates[effect.column] = Some(effect.estimate));
        estimates.push(selection.intercept);
        scores.resize(estimates.len(), Score::default());
        for ((score, estimate), &truth) in scores.iter_mut().zip(estimates).zip(&study.truth) {
            let (error, interval) = estimate.map_or((-truth, 0.0..=0.0), |found| {
                (found.median - truth, found.lower..=found.upper)
            });
            score.truth = truth;
            score.bias += share * error;
            score.squared_error += share * error * error;
            score.coverage += share * f64::from(interval.contains(&truth));
        }
    }
    scores
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [seed, replicates, names @ ..] = &words[..] else {
        return Err("give a seed, a number of replicates, and the studies".into());
    };
    println!("| study | RMSE | worst bias | intercept's bias | cover | worst cover |");
    println!("|---|---|---|---|---|---|");
    for word in names {
        let (name, family) = word.split_once(':').unwrap_or((word, "Logistic"));
        let family = Family::ALL.into_iter().find(|known| format!("{known:?}") == family);
        let family = family.ok_or("that is not a family")?;
        let mut scores =
            score(seed.parse()?, replicates.parse()?, |rng| studies::named(name, family, rng));
        let intercept = scores.pop().unwrap_or_default();
        let error = (scores.iter().map(|score| score.squared_error).sum::<f64>()
            / scores.len() as f64)
            .sqrt();
        scores.retain(|score| score.truth != 0.0);
        let biases = scores.iter().map(|score| 100.0 * score.bias / score.truth);
        let bias = biases.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or_default();
        let coverages = scores.iter().chain([&intercept]).map(|score| score.coverage);
        let mean = coverages.clone().sum::<f64>() / (scores.len() + 1) as f64;
        let (least, shift) = (coverages.fold(1.0, f64::min), intercept.bias);
        println!("| {word} | {error:.3} | {bias:+.1}% | {shift:+.3} | {mean:.2} | {least:.2} |");
    }
    Ok(())
}
