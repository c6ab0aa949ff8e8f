//! Figures are well-formed and small, and say what they show, whatever the data and the names.

use anyhow::Result;
use proptest::prelude::*;
use undilute::mesim::{Covariates, ErrorVariance, Family, Stream, coefficients};
use undilute::{DemingErrors, MeasurementError, Options, Penalty, ScreenOptions, Table, Tune};
use undilute_cli::plot::{self, Axis, Cell, Figure, Layer, Panel};

/// Noisy columns with the given names and then numbered ones. The named ones have an effect on `y`.
fn table(names: &[&str], rows: usize, columns: usize) -> Result<Table<'static>> {
    let rng = &mut Stream::new(1, 0);
    let x = Covariates::Independent.sample(rows, columns, rng)?;
    let beta = coefficients(columns, (0..names.len()).map(|column| (column, 1.0)))?;
    let y = Family::Gaussian { sd: 1.0 }.sample(&x.linear_predictor(0.0, &beta)?, rng)?;
    let names = names.iter().map(|&name| name.to_owned()).chain((0..).map(|k| format!("x{k}")));
    let noisy = ErrorVariance::Scalar(0.1).add_to(&x, rng)?;
    Ok(Table::new(names.zip(noisy.columns().map(|column| column.to_vec().into())))?.with("y", y)?)
}

/// The texts of an SVG, which must parse, be small, and hold only shapes and text.
fn texts(svg: &str) -> Vec<String> {
    assert!(svg.len() < 150_000, "{} bytes", svg.len());
    assert!(!svg.contains("NaN") && !svg.contains(&i32::MAX.to_string()));
    let document = roxmltree::Document::parse(svg).expect("well-formed XML");
    for element in document.descendants().filter(|node| node.is_element()) {
        let tag = element.tag_name().name();
        assert!(["svg", "rect", "polyline", "polygon", "circle", "text"].contains(&tag), "{tag}");
    }
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| Some(node.text()?.trim().to_owned())).collect()
}

#[track_caller]
fn assert_shows(svg: &str, expected: &[&str]) {
    let texts = texts(svg);
    for text in expected {
        assert!(texts.iter().any(|shown| shown == text), "no {text:?} among {texts:?}");
    }
}

fn fit_svg(table: &Table, options: Options) -> Result<String> {
    plot::fit(&undilute::fit(table, "y", &options)?)
}

#[test]
fn names_stay_text() -> Result<()> {
    let names = ["<b>&", "=1+1", "a\0\u{1b}\n\u{ffff}", "]]></text><g>", "\" opacity=\"1\""];
    let shown = [names[0], names[1], r"a\u{0}\u{1b}\n\u{ffff}", names[3], names[4]];
    let table = table(&names, 200, 8)?;
    assert_shows(&fit_svg(&table, Options::default())?, &shown);
    let screened = undilute::screen(&table, "y", &ScreenOptions::default())?;
    assert_shows(&plot::screening(&screened)?, &shown);
    let line = undilute::deming(&table, names[0], "y", &DemingErrors::default())?;
    assert_shows(&plot::deming(&line, names[0], names[2])?, &[shown[0], shown[2]]);
    Ok(())
}

#[test]
fn a_long_name_keeps_both_ends() -> Result<()> {
    let name = format!("start{}end", "é".repeat(500));
    let svg = fit_svg(&table(&[&name], 100, 3)?, Options::default())?;
    assert_shows(&svg, &["startééééééé…éééééééééend"]);
    Ok(())
}

#[test]
fn each_kind_of_fit_has_its_panels() -> Result<()> {
    let table = table(&["dose", "age"], 150, 20)?;
    let plain = Options::default;
    let noisy = || Options { error: MeasurementError::variance(0.1), ..plain() };
    let cases: [(Options, &[&str]); 8] = [
        (plain(), &["Coefficient paths", "Cross-validation", "chosen", "λ"]),
        (Options { tune: Some(Tune::Bic), ..plain() }, &["BIC"]),
        (noisy(), &["Inclusion probabilities", "chosen", "naive", "corrected", "95% interval"]),
        (noisy().tune(Tune::Ebic), &["EBIC", "naive", "corrected"]),
        (Options { tune: Some(Tune::Elbow), ..noisy() }, &["The elbow", "radius of the ℓ1 ball"]),
        (Options { penalty: Penalty::None, ..noisy() }, &["95% interval", "naive"]),
        (Options { lambda: vec![0.1], ..plain() }, &["Effects"]),
        (Options { lambda: vec![0.0, 0.5, 0.1], ..plain() }, &["Model size"]),
    ];
    for (options, expected) in cases {
        assert_shows(&fit_svg(&table, options)?, &[expected, &["dose", "age"]].concat());
    }
    Ok(())
}

#[test]
fn an_empty_model_says_so() -> Result<()> {
    for (lambda, title) in [(vec![9.0], "Effects"), (vec![9.0, 8.0], "Coefficient paths")] {
        let svg = fit_svg(&table(&[], 50, 5)?, Options { lambda, ..Options::default() })?;
        assert_shows(&svg, &[&format!("{title}: no column was selected")]);
    }
    Ok(())
}

fn under_error() -> Options {
    Options::new().error(MeasurementError::variance(0.1))
}

#[test]
fn a_posterior_without_error_has_nothing_to_correct() -> Result<()> {
    let options = Options::new().tune(Tune::Posterior).unpenalized(["x0"]);
    let svg = fit_svg(&table(&["dose"], 150, 10)?, options)?;
    assert_shows(&svg, &["Effects", "estimate", "95% interval", "dose", "chosen", "x0", "forced"]);
    assert!(!svg.contains("naive") && !svg.contains("corrected"));
    Ok(())
}

#[test]
fn an_empty_posterior_says_so_and_keeps_its_near_misses() -> Result<()> {
    let mut fit = undilute::fit(&table(&[], 200, 10)?, "y", &under_error())?;
    let cases: [(f64, &[&str]); 2] = [
        (0.02, &["Inclusion probabilities: no column reaches 0.1"]),
        (0.4, &["Inclusion probabilities: no column was selected", "x3", "not chosen"]),
    ];
    for (probability, expected) in cases {
        fit.posterior.as_mut().unwrap().inclusion = vec![(3, probability)];
        let svg = plot::fit(&fit)?;
        assert_shows(&svg, expected);
        assert!(!svg.contains("95% interval"));
    }
    Ok(())
}

#[test]
fn an_effect_that_cannot_be_placed_is_marked() -> Result<()> {
    let (table, rng) = (table(&["dose"], 150, 10)?, &mut Stream::new(2, 0));
    let dose = table.columns()[0].numbers().unwrap();
    let twin = Vec::from_iter(dose.iter().map(|dose| dose + 0.001 * rng.normal()));
    let svg = fit_svg(&table.clone().with("twin", twin)?, Options::new().tune(Tune::Posterior))?;
    assert_shows(&svg, &["dose", "twin", "set of 2", "a set that holds an effect"]);
    Ok(())
}

#[test]
fn effects_are_drawn_for_one_standard_deviation() -> Result<()> {
    let table = table(&["dose"], 150, 3)?;
    let in_units = |unit: f64, options: &Options| -> Result<Vec<String>> {
        let [dose, y] = [0, 3].map(|column| table.columns()[column].numbers().unwrap().to_vec());
        let dose = Vec::from_iter(dose.iter().map(|dose| dose * unit));
        let table = Table::new([("dose", dose.into()), ("y", y.into())])?;
        Ok(texts(&fit_svg(&table, options.clone())?))
    };
    let noisy = Options::new().error(MeasurementError::reliability(0.9));
    for options in [noisy, Options::new(), Options::new().penalty(Penalty::None)] {
        assert_eq!(in_units(1.0, &options)?, in_units(1024.0, &options)?);
    }
    Ok(())
}

#[test]
fn a_wide_posterior_names_only_what_matters() -> Result<()> {
    let wide = table(&["dose", "age"], 150, 2000)?;
    let svg = fit_svg(&wide, under_error())?;
    assert_shows(&svg, &["Inclusion probabilities", "dose", "age"]);
    assert!(texts(&svg).len() < 50);

    let mut fit = undilute::fit(&wide, "y", &under_error())?;
    fit.posterior.as_mut().unwrap().inclusion = (0..100).map(|column| (column, 0.3)).collect();
    assert_shows(&plot::fit(&fit)?, &["Inclusion probabilities: 60 more are not shown", "dose"]);
    Ok(())
}

#[test]
fn large_data_give_small_files() -> Result<()> {
    let wide = table(&["dose"], 100, 5000)?;
    let ridge = Options {
        penalty: Penalty::ElasticNet,
        alpha: Some(0.0),
        lambda: vec![10.0, 5.0, 1.0],
        ..Options::default()
    };
    assert_shows(&fit_svg(&wide, ridge)?, &["Coefficient paths: the 40 largest of 5000 are named"]);
    let screened = undilute::screen(&wide, "y", &ScreenOptions::default())?;
    assert_shows(&plot::screening(&screened)?, &["21 of 5000 columns are kept", "dose"]);
    let tall = table(&["dose"], 50_000, 1)?;
    let line = undilute::deming(&tall, "dose", "y", &DemingErrors::default())?;
    assert_shows(&plot::deming(&line, "dose", "y")?, &["fitted line"]);
    let remarks = texts(&plot::deming(&line, "dose", "y")?);
    assert!(
        remarks.iter().any(|text| text.starts_with("thinned") && text.ends_with("of 50000 points"))
    );
    Ok(())
}

#[test]
fn a_forest_plot_says_what_it_leaves_out() -> Result<()> {
    let forest = |options: Options| plot::forest(&options.fit(&table(&["<b>&"], 200, 90)?, "y")?);
    let all = forest(Options::new().penalty(Penalty::None))?;
    assert_shows(&all, &["<b>&", "Difference (95% CI)", "<0.001", "10 more lines are not shown."]);
    assert_shows(&forest(Options::new().lambda([9.0]))?, &["No predictor was selected."]);
    assert_shows(&forest(under_error())?, &["Difference (95% CrI)", "Probability", ">0.99"]);
    Ok(())
}

#[test]
fn ticks_are_round_numbers() -> Result<()> {
    let ticks = |axis: Axis, ends: [f64; 2]| -> Result<Vec<String>> {
        let panel = Panel::new("", axis.including(ends), Axis::categories("", [""; 0]));
        let mut texts = texts(&Figure::new([panel]).svg()?);
        texts.retain(|text| !text.is_empty());
        Ok(texts)
    };
    assert_eq!(ticks(Axis::linear(""), [-0.1, 0.3])?, ["-0.1", "0", "0.1", "0.2", "0.3"]);
    assert_eq!(ticks(Axis::linear(""), [1e-9, 3e-9])?[..2], ["1.0e-9", "1.5e-9"]);
    assert_eq!(ticks(Axis::count(""), [0.0, 2.0])?, ["0", "1", "2"]);
    assert_eq!(ticks(Axis::log(""), [0.01, 10.0])?, ["0.01", "0.1", "1", "10"]);
    Ok(())
}

proptest! {
    #[test]
    fn any_numbers_and_text_can_be_drawn(
        points in prop::collection::vec((prop::num::f64::ANY, prop::num::f64::ANY), 0..4),
        name in "(?s).{0,40}",
        log in any::<bool>(),
    ) {
        let axis = if log { Axis::log(&name) } else { Axis::linear(&name) };
        let each = || points.iter().copied();
        let panel = Panel::new("title", axis.clone(), axis.reversed())
            .with_all([Layer::line(each()), Layer::dashes(each()), Layer::points(each())])
            .with(Layer::band(each().map(|(x, y)| (x, y, x))).legend(&name))
            .with(Layer::box_plot(1.0, &Vec::from_iter(each().map(|point| point.1))))
            .with(Layer::heat_map(each().map(|(x, y)| Cell { x: x..y, y: y..x, value: x })))
            .with_all(each().flat_map(|at| [Layer::label(at, &name), Layer::vertical(at.0)]));
        assert_shows(&Figure::new([panel]).svg().unwrap(), &["title"]);
    }
}
