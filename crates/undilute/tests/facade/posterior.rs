//! The default under measurement error.

use serde_json::json;
use undilute::Tune;

use crate::support::{SMALL, Scenario, assert_close, average, dense, fit, map, options};

const NOISY: Scenario = Scenario { rows: 500, columns: 40, error_variance: 0.3, ..SMALL };

#[test]
fn intervals_cover_in_the_tables_units_in_every_family() {
    for family in ["gaussian", "binomial", "poisson", "gamma"] {
        let [covered, intercepts] = average(20, |seed| {
            let draw = Scenario { family, ..NOISY }.draw(seed);
            let shift = if family == "gaussian" { 100.0 } else { 0.0 };
            let data = crate::support::numbered(draw.w.columns(), &map(&draw.y, |_, y| y + shift));
            let fit =
                fit(&data, json!({ "family": family, "error": { "variance": { "all": 0.3 } } }));
            assert_eq!((fit.tune, fit.path.len()), (Tune::Posterior, 0));
            let summary = fit.summary();
            let covers = |column, truth: f64| {
                f64::from(
                    summary
                        .interval(column)
                        .is_some_and(|[low, high]| low <= truth && truth <= high),
                )
            };
            [0.5 * (covers(Some(0), 0.8) + covers(Some(2), -0.6)), covers(None, shift)]
        });
        assert!(covered >= 0.8 && intercepts >= 0.75, "{family}: {covered} {intercepts}");
    }
}

#[test]
fn the_naive_column_is_the_ordinary_fit_and_forced_columns_get_intervals() {
    let data = Scenario { family: "binomial", ..NOISY }.draw(0).table();
    let chosen =
        fit(&data, json!({ "error": { "variance": { "all": 0.3 } }, "unpenalized": ["30"] }));
    let names = Vec::from_iter(chosen.named(&chosen.coefficients).map(|term| term.0));
    let ordinary = fit(&data, json!({ "penalty": "none", "predictors": { "only": names } }));
    let naive = chosen.correction.as_ref().unwrap().naive.as_ref().unwrap();
    let values = Vec::from_iter(naive.terms.iter().map(|term| term.1));
    assert_close(&values, &dense(&ordinary.coefficients, names.len())[1..], 1e-8);
    let [low, high] = chosen.summary().interval(Some(30)).unwrap();
    assert!(low < 0.0 && 0.0 < high && chosen.posterior.unwrap().forced == [30]);
}

#[test]
fn twins_share_a_credible_set() {
    let draw = Scenario { error_variance: 0.0, ..NOISY }.draw(0);
    let data = draw.table().with("twin", draw.w.column(0).to_vec()).unwrap();
    let posterior = fit(&data, json!({ "tune": "posterior" })).posterior.unwrap();
    let set = posterior.credible_sets.iter().find(|set| set.columns.contains(&0)).unwrap();
    assert!(set.columns.len() == 2 && set.columns.contains(&40) && set.probability >= 0.95);
}

#[test]
fn a_seed_gives_one_result_on_any_number_of_threads() {
    let (data, settings) =
        (NOISY.draw(0).table(), options(json!({ "error": { "reliability": { "all": 0.8 } } })));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| settings.fit(&data, "y").unwrap().posterior)
    };
    assert_eq!(on(1), on(3));
    assert_ne!(on(1), settings.clone().seed(2).fit(&data, "y").unwrap().posterior);
}

#[test]
fn screening_first_does_not_make_noise_look_real() {
    let [picks] = average(10, |seed| {
        let data = Scenario { rows: 200, columns: 1000, effects: &[], ..NOISY }.draw(seed).table();
        [fit(&data, json!({ "tune": "posterior", "screen": 10 })).coefficients.terms.len() as f64]
    });
    assert!(picks <= 0.3, "{picks}");
}

#[test]
fn overdispersed_counts_bring_in_no_noise_and_keep_their_level() {
    let [false_picks, ratio] = average(4, |seed| {
        // The second effect is left out, so it only adds to the counts' spread.
        let draw = Scenario {
            rows: 400,
            columns: 20,
            correlation: 0.0,
            effects: &[0.5, 1.0],
            family: "poisson",
            ..SMALL
        }
        .draw(seed);
        let fit = fit(
            &draw.table(),
            json!({ "family": "poisson", "tune": "posterior", "predictors": { "exclude": ["1"] } }),
        );
        let means = fit.model.predict(&draw.table(), undilute::NewRows::Exact).unwrap();
        [
            fit.coefficients.terms.len() as f64 - 1.0,
            means.iter().flatten().sum::<f64>() / draw.y.iter().sum::<f64>(),
        ]
    });
    assert!(
        (0.0..=0.25).contains(&false_picks) && (ratio - 1.0).abs() < 0.1,
        "{false_picks} {ratio}"
    );
}
