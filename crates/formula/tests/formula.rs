//! Formulas against R's `terms`, splines against `splines::ns`, and what is refused.

use formula::{
    Coding, Error, Event, Formula, Function, Literal, NaturalSpline, Response, SplineError,
    SplineOptions,
};
use proptest::prelude::*;

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|j| format!("x{j}")).collect()
}

#[test]
fn terms_and_their_coding_are_those_of_r() {
    for line in include_str!("data/terms.tsv").lines() {
        let text = line.split('\t').next().unwrap();
        let mut terms =
            Formula::parse(text).unwrap().expand(&names(&["y", "a", "b", "c", "d e"])).unwrap();
        let intercept = u8::from(std::mem::replace(&mut terms.intercept, true));
        let digits = |term: Vec<Coding>| {
            term.iter().map(|&c| if c == Coding::Full { '2' } else { '1' }).collect()
        };
        let coding: Vec<String> = terms.coding(|_| true).into_iter().map(digits).collect();
        assert_eq!(
            format!("{text}\t{intercept}\t{}\t{}", terms.labels().join(";"), coding.join(";")),
            line
        );
    }
}

#[test]
fn the_first_factor_takes_the_place_of_a_missing_intercept() {
    let terms = Formula::parse("y ~ 0 + x + f + g").unwrap().expand(&[]).unwrap();
    assert_eq!(terms.coding(|variable| variable > 0)[1..], [[Coding::Full], [Coding::Contrasts]]);
}

#[test]
fn responses_are_read() {
    let response = |left: &str| Formula::parse(&format!("{left} ~ 1")).unwrap().response;
    let survival = |entry: Option<&str>, equals| Response::Survival {
        entry: entry.map(Into::into),
        time: "t".into(),
        event: Event { column: "d".into(), equals },
    };
    assert_eq!(response("Surv(t, d)"), survival(None, None));
    assert_eq!(
        response("survival::Surv(event = d == 2, t)"),
        survival(None, Some(Literal::Number(2.0)))
    );
    assert_eq!(
        response("Surv(s, t, d == 'it\\'s')"),
        survival(Some("s"), Some(Literal::Text("it's".into())))
    );
    assert_eq!(
        response("cbind(k, m)"),
        Response::Counts { successes: "k".into(), failures: "m".into() }
    );
    assert_eq!(
        response("cbind(k, n - k)"),
        Response::Trials { successes: "k".into(), trials: "n".into() }
    );
    assert!(
        matches!(response("log1p(`a b`)"), Response::Variable(y) if y.function == Function::Log1p)
    );
}

#[test]
fn special_terms_stand_apart() {
    let text =
        "y ~ . - z + offset(log(n)) + offset(log(n)) + strata(a, b) + cluster(c) + (1 + t | id)";
    let formula = Formula::parse(text).unwrap();
    assert_eq!(formula.columns(), ["y", "z", "n", "t", "a", "b", "c", "id"]);
    assert!(formula.has_dot());
    let terms = formula.expand(&names(&["y", "z", "t", "a", "b", "c", "id", "x"])).unwrap();
    assert_eq!((terms.labels(), terms.terms), (names(&["t", "x"]), vec![vec![0], vec![1]]));
    assert!(matches!(&formula.offsets[..], [offset] if offset.function == Function::Log));
    assert_eq!((formula.strata, formula.cluster), (names(&["a", "b"]), Some("c".into())));
    assert_eq!(
        formula.random.map(|random| (random.group, random.slopes)),
        Some(("id".into(), names(&["t"])))
    );
}

#[test]
fn a_refusal_names_the_part_and_its_position() {
    for (text, expected) in [
        ("", "its end at character 1, where it needs a response"),
        ("~ x", "needs a response"),
        ("y", "the ~ that follows"),
        ("y ~ a +", "its end at character 8, where it needs a name"),
        ("y ~ (a + b", "closing parenthesis"),
        ("y ~ `a", "closing quote"),
        ("é ~ blood pressure", "'pressure' at character 11"),
        ("y ~ a ~ b", "'~ b' at character 7"),
        ("y ~ a + poly(x, 2) + b", "'poly(x, 2)' (character 9): the functions"),
        ("y ~ log(x + 1)", "log1p(x) is"),
        ("y ~ I(age > 65)", "'I(age > 65)'"),
        ("y ~ I(x^0.5)", "whole power"),
        ("y ~ x^2", "I(x^2)"),
        ("y ~ 2 + x", "'2' (character 5)"),
        ("y ~ a %o% b", "%o% does not join"),
        ("y ~ ns(x, 0)", "from 1 to 100"),
        ("y ~ ns(x, 3, intercept = TRUE)", "ns takes"),
        ("y ~ a:strata(b)", "'strata(b)' (character 7): it can only be added"),
        ("y ~ a - offset(b)", "it can only be added"),
        ("y ~ (1 | a) + (1 | b)", "'(1 | b)' (character 15)"),
        ("y ~ (1 | a/b)", "one grouping column"),
        ("y ~ (0 + t | a)", "an intercept and"),
        ("y ~ (t || a)", "one bar"),
        ("sqrt(y) ~ x", "'sqrt(y)' (character 1)"),
        ("Surv(t, d > 0) ~ x", "column == value"),
        ("cbind(k, n - j) ~ x", "trials - successes"),
        ("y ~ log(y)", "'y' on both sides"),
    ] {
        let message =
            Formula::parse(text).and_then(|formula| formula.expand(&[])).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn wide_formulas_expand_and_larger_ones_are_refused() {
    let columns = numbered(100_000);
    let expand = |right: &str| Formula::parse(&format!("y ~ {right}"))?.expand(&columns);
    let terms = expand(&format!(". * z - {}", columns[..20_000].join(" - "))).unwrap();
    assert_eq!(terms.coding(|_| true).len(), 180_001);
    assert_eq!(expand(".^2"), Err(Error::TooManyTerms));
    assert_eq!(expand(&columns[..17].join(":")), Err(Error::DegreeTooHigh));
    assert!(matches!(expand(&"x + ".repeat(250_000)), Err(Error::TooLong(_))));
    assert!(expand(&format!("{}x{}", "(".repeat(32), ")".repeat(32))).is_ok());
    for opening in ["(", "-", "log(", "x^"] {
        assert!(
            expand(&opening.repeat(100_000))
                .unwrap_err()
                .to_string()
                .contains("nested more than 32 deep")
        );
    }
}

#[test]
fn splines_have_the_columns_of_ns() {
    #[derive(serde::Deserialize)]
    struct Case {
        call: String,
        x: Vec<f64>,
        at: Vec<f64>,
        basis: Vec<Vec<f64>>,
    }
    for case in serde_json::from_str::<Vec<Case>>(include_str!("data/splines.json")).unwrap() {
        let terms = Formula::parse(&format!("y ~ {}", case.call)).unwrap().expand(&[]).unwrap();
        let Function::Spline(options) = &terms.variables[0].function else {
            panic!("{}", case.call)
        };
        let spline = NaturalSpline::from_data(&case.x, options).unwrap();
        let saved: NaturalSpline =
            serde_json::from_str(&serde_json::to_string(&spline).unwrap()).unwrap();
        assert_eq!(saved, spline);
        for (&x, expected) in case.at.iter().zip(&case.basis) {
            let basis = spline.basis(x);
            assert_eq!(basis.len(), expected.len());
            assert!(
                basis.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11),
                "{} at {x}: {basis:?}",
                case.call
            );
        }
    }
}

#[test]
fn impossible_splines_are_refused() {
    let of = |values: &[f64], options| NaturalSpline::from_data(values, &options).unwrap_err();
    for values in [&[][..], &[f64::NAN], &[2.0, 2.0], &[0.0, f64::INFINITY]] {
        assert_eq!(of(values, SplineOptions::with_df(2)), SplineError::Range);
    }
    assert_eq!(
        of(&[0.0, 0.0, 0.0, 0.0, 1.0], SplineOptions::with_df(3)),
        SplineError::TooFewValues(3)
    );
    assert_eq!(of(&[0.0, 1.0], SplineOptions::with_df(0)), SplineError::Columns(0));
    assert!(matches!(
        of(&[0.0, 1.0], SplineOptions::with_knots(vec![1.0])),
        SplineError::KnotOutside { .. }
    ));
    assert!(
        serde_json::from_str::<NaturalSpline>(r#"{"interior": [5], "boundary": [0, 1]}"#).is_err()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_name_is_read_back_from_its_label(name in "[ -~é\n\t]{1,8}") {
        prop_assume!(name != "." && name != "y");
        let variable = formula::Variable::plain(&name);
        let terms = Formula::parse(&format!("y ~ {variable}")).unwrap().expand(&[]).unwrap();
        prop_assert_eq!(terms.variables, [variable]);
    }

    #[test]
    fn a_power_holds_every_small_enough_subset(count in 1..8_usize, power in 1..9_u32) {
        let terms = Formula::parse(&format!("y ~ .^{power}")).unwrap().expand(&numbered(count)).unwrap().terms;
        let subsets = (1_u32..1 << count).filter(|subset| subset.count_ones() <= power).count();
        prop_assert_eq!(terms.len(), subsets);
        prop_assert!(terms.is_sorted_by_key(Vec::len));
    }

    #[test]
    fn a_spline_ignores_units_and_joins_its_tails_without_curvature(
        knots in prop::collection::vec(0.1..0.9_f64, 0..6), exponent in -200..200_i32, x in -1.0..2.0_f64,
    ) {
        let unit = 10_f64.powi(exponent);
        let scaled = NaturalSpline::new(knots.iter().map(|knot| knot * unit).collect(), [0.0, unit]).unwrap();
        let spline = NaturalSpline::new(knots, [0.0, 1.0]).unwrap();
        prop_assert!(spline.basis(x).iter().zip(scaled.basis(x * unit)).all(|(a, b)| (a - b).abs() < 1e-8));
        for end in [0.0, 1.0] {
            let [below, at, above] = [end - 1e-5, end, end + 1e-5].map(|x| spline.basis(x));
            prop_assert!((0..spline.df()).all(|j| (below[j] - 2.0 * at[j] + above[j]).abs() < 1e-11));
        }
    }
}
