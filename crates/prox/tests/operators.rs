//! The projection against bisection, and the penalties against their definitions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox::{ElasticNet, Lasso, Mcp, Penalty, Remainder, Scad, project_l1_ball, soft_threshold};

/// Small integers make ties and zeros common.
fn coordinate() -> impl Strategy<Value = (f64, f64)> {
    let whole = |range: std::ops::Range<i32>| range.prop_map(f64::from);
    (prop_oneof![-5.0..5.0, whole(-3..4)], prop_oneof![0.1..3.0, whole(0..3)])
}

/// A penalty as a user would define it, without a proximal operator of its own.
struct Plain<'a>(&'a dyn Penalty);

impl Penalty for Plain<'_> {
    fn remainder(&self, size: f64, lambda: f64) -> Remainder {
        self.0.remainder(size, lambda)
    }

    fn l1_share(&self) -> f64 {
        self.0.l1_share()
    }

    fn is_convex(&self) -> bool {
        self.0.is_convex()
    }
}

/// `λ·ln(1 + |β|)`.
struct Logarithmic;

impl Penalty for Logarithmic {
    fn remainder(&self, size: f64, lambda: f64) -> Remainder {
        let (value, slope) = (lambda * (size.ln_1p() - size), -lambda * size / (1.0 + size));
        Remainder { value, slope, curvature: -lambda / (1.0 + size).powi(2) }
    }

    fn is_convex(&self) -> bool {
        false
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_projection_matches_bisection(
        coordinates in prop::collection::vec(coordinate(), 0..60),
        radius in prop_oneof![Just(0.0), 0.0..40.0],
    ) {
        let shrunk = |theta: f64| coordinates.iter().map(move |&(x, w)| (soft_threshold(x, theta * w), w));
        let (mut low, mut high) = (0.0, 100.0);
        for _ in 0..100 {
            let middle = 0.5 * (low + high);
            let norm: f64 = shrunk(middle).map(|(x, w)| w * x.abs()).sum();
            if norm > radius { low = middle } else { high = middle }
        }
        let (mut point, weights): (Vec<f64>, Vec<f64>) = coordinates.iter().copied().unzip();
        project_l1_ball(&mut point, &weights, radius);
        for (found, (expected, _)) in point.iter().zip(shrunk(high)) {
            prop_assert!((found - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn no_point_on_a_fine_grid_beats_the_proximal_one(
        point in prop_oneof![9 => -8.0..8.0_f64, 1 => Just(0.0)],
        lambda in prop_oneof![9 => 0.0..2.0, 1 => Just(0.0)],
        // Steps of 2 and 3 are where SCAD and MCP below make the problem flat.
        step in prop_oneof![0.0..3.0, 3.0..30.0, (0..4).prop_map(f64::from)],
        alpha in 0.0..1.0,
    ) {
        let net = ElasticNet::new(alpha).unwrap().in_units_of(2.0).unwrap();
        let scad = Scad::new(3.0).unwrap();
        for penalty in [&Lasso as &dyn Penalty, &net, &scad, &Mcp::default(), &Logarithmic] {
            let value = |x: f64| 0.5 * (x - point).powi(2) + step * penalty.value(x, lambda);
            let least = (-9000..=9000).map(|k| value(f64::from(k) * 1e-3)).fold(f64::MAX, f64::min);
            let (own, default) = (penalty.prox(point, lambda, step), Plain(penalty).prox(point, lambda, step));
            prop_assert!(value(own) <= least + 1e-12);
            prop_assert!((own - default).abs() < 1e-9);
        }
    }

    #[test]
    fn penalties_integrate_their_textbook_slopes(size in 0.0..6.0_f64, lambda in 0.1..1.5_f64) {
        let net = ElasticNet::new(0.3).unwrap();
        type Slope<'a> = &'a dyn Fn(f64) -> f64;
        let cases: [(&dyn Penalty, Slope); 4] = [
            (&Lasso, &|_| lambda),
            (&net, &|t| lambda * (0.3 + 0.7 * t)),
            (&Scad::default(), &|t| lambda.min((3.7 * lambda - t).max(0.0) / 2.7)),
            (&Mcp::default(), &|t| (lambda - t / 3.0).max(0.0)),
        ];
        for (penalty, slope) in cases {
            let width = size / 2000.0;
            let area: f64 = (0..2000).map(|k| width * slope((f64::from(k) + 0.5) * width)).sum();
            prop_assert!((penalty.value(-size, lambda) - area).abs() < 1e-5);
            let remainder = penalty.remainder(size, lambda);
            prop_assert!((penalty.l1_share() * lambda + remainder.slope - slope(size)).abs() < 1e-12);
            prop_assert!(((slope(size + 1e-7) - slope(size)) / 1e-7 - remainder.curvature).abs() < 1e-6);
        }
    }
}

#[test]
fn a_bad_parameter_is_named() {
    let message = ElasticNet::new(1.5).unwrap_err().to_string();
    assert_eq!(message, "alpha must be between 0 and 1, not 1.5");
    assert!(Scad::new(2.0).is_err() && Mcp::new(f64::NAN).is_err());
}
