//! No text panics, each label reads back as itself, and each spline is finite within its data.

#![no_main]

use formula::{Formula, Function, NaturalSpline};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let dot = ["a", "b c", "y"].map(String::from);
    let Ok(terms) = Formula::parse(text).and_then(|formula| formula.expand(&dot)) else { return };
    assert!(terms.terms.is_sorted_by_key(Vec::len));
    assert_eq!(terms.coding(|variable| variable % 2 == 0).len(), terms.terms.len());
    for variable in &terms.variables {
        let alone = format!("`not {}` ~ {variable}", "x".repeat(variable.column.len()));
        let again = Formula::parse(&alone).and_then(|formula| formula.expand(&[])).unwrap();
        assert_eq!(again.labels(), [variable.label()]);
        if let Function::Spline(options) = &variable.function
            && let Ok(spline) = NaturalSpline::from_data(&[0.0, 1.0, 1.0, 2.5, 7.0, 90.0], options)
        {
            let inside = spline.boundary().into_iter().chain(spline.knots().iter().copied());
            assert!(inside.flat_map(|x| spline.basis(x)).all(f64::is_finite));
        }
    }
});
