//! Scores agree with the O(n²) definitions and with R.

mod common;

use common::{STATISTICS, assert_close, score};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use screening::Column::{Classes, Numbers};
use screening::DistanceCorrelation::{BiasCorrected, Plain};
use screening::{Column, DistanceCorrelation, Pearson, Spearman};

#[derive(Debug, Clone)]
enum Variable {
    Numbers(Vec<f64>),
    Classes(Vec<Option<u32>>),
}

impl Variable {
    fn column(&self) -> Column<'_> {
        match self {
            Self::Numbers(values) => Numbers(values),
            Self::Classes(codes) => Classes(codes),
        }
    }

    /// The distance matrix by rows, in units of its largest entry.
    fn distances(&self) -> Vec<Vec<f64>> {
        fn table<T: Copy>(items: &[T], distance: impl Fn(T, T) -> f64) -> Vec<Vec<f64>> {
            items.iter().map(|&a| items.iter().map(|&b| distance(a, b)).collect()).collect()
        }
        let mut distances = match self {
            Self::Numbers(values) => table(values, |a, b| (a - b).abs()),
            Self::Classes(codes) => table(codes, |a, b| f64::from(a != b)),
        };
        let largest = distances.iter().flatten().fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
        distances.iter_mut().flatten().for_each(|distance| *distance /= largest);
        distances
    }

    fn is_constant(&self) -> bool {
        self.distances()[0].iter().all(|&distance| distance == 0.0)
    }

    fn centred_distances(&self, kind: DistanceCorrelation) -> Vec<f64> {
        let a = self.distances();
        let sums: Vec<f64> = a.iter().map(|row| row.iter().sum()).collect();
        let (n, total) = (a.len() as f64, sums.iter().sum::<f64>());
        let centred = |i: usize, j: usize| match kind {
            Plain => a[i][j] - (sums[i] + sums[j]) / n + total / (n * n),
            BiasCorrected if i == j => 0.0,
            BiasCorrected => {
                a[i][j] - (sums[i] + sums[j]) / (n - 2.0) + total / ((n - 1.0) * (n - 2.0))
            }
        };
        (0..a.len().pow(2)).map(|cell| centred(cell / a.len(), cell % a.len())).collect()
    }
}

/// `None` where centring cancels so much that the definition itself has fewer than ten good digits.
fn definition(kind: DistanceCorrelation, x: &Variable, y: &Variable) -> Option<f64> {
    let (a, b) = (x.centred_distances(kind), y.centred_distances(kind));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (aa, bb) = (dot(&a, &a), dot(&b, &b));
    match aa.min(bb) {
        ..1e-24 => Some(0.0),
        1e-24..1e-9 => None,
        _ => Some(dot(&a, &b) / (aa * bb).sqrt()),
    }
}

/// Smooth, tied, constant, nearly constant, heavy-tailed or nearly tied, at any offset and scale.
fn numbers(rows: usize) -> impl Strategy<Value = Vec<f64>> {
    let shape = prop_oneof![
        4 => vec(-1.0..1.0, rows),
        3 => vec((0..3).prop_map(f64::from), rows),
        1 => Just(vec![1.0; rows]),
        1 => vec(prop::bool::weighted(0.05).prop_map(f64::from), rows),
        2 => vec((-1.56..1.56).prop_map(f64::tan), rows),
        2 => vec((0..4, 0.0..1e-6).prop_map(|(step, jitter)| f64::from(step) + jitter), rows),
    ];
    let offsets = prop::sample::select(vec![0.0, 1e6, -1e14]);
    let scales = prop::sample::select(vec![1.0, -3.0, 1e-290, 1e290]);
    (shape, offsets, scales)
        .prop_map(|(values, offset, scale)| values.iter().map(|v| (v + offset) * scale).collect())
}

fn variable(rows: usize) -> impl Strategy<Value = Variable> {
    let codes = (2..30u32).prop_flat_map(move |classes| {
        vec((0..classes).prop_map(|class| Some(u32::MAX - 1000 * class)), rows)
    });
    prop_oneof![
        3 => numbers(rows).prop_map(Variable::Numbers),
        1 => codes.prop_map(Variable::Classes),
    ]
}

fn pairs<S: Strategy>(of: fn(usize) -> S) -> impl Strategy<Value = (S::Value, S::Value)> {
    prop_oneof![8 => 4..12usize, 8 => 12..100usize, 1 => 510..530usize]
        .prop_flat_map(move |rows| (of(rows), of(rows)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn distance_correlation_matches_its_definition((x, y) in pairs(variable)) {
        prop_assume!(!y.is_constant());
        for kind in [Plain, BiasCorrected] {
            let expected = definition(kind, &x, &y).ok_or(TestCaseError::reject("imprecise"))?;
            assert_close(score(&kind, x.column(), y.column()), expected);
        }
    }

    #[test]
    fn spearman_is_pearson_on_counted_ranks((x, y) in pairs(numbers)) {
        prop_assume!(y.iter().any(|&value| value != y[0]));
        let ranks = |values: &[f64]| -> Vec<f64> {
            let rank = |a| values.iter().map(|b| f64::from(b < a) + f64::from(b <= a)).sum::<f64>();
            values.iter().map(rank).collect()
        };
        let expected = score(&Pearson, Numbers(&ranks(&x)), Numbers(&ranks(&y)));
        assert_close(score(&Spearman, Numbers(&x), Numbers(&y)), expected);
    }
}

/// The files come from `benches/reference/screening.R`.
#[test]
fn scores_match_r() {
    let cells = |text: &'static str| -> Vec<Vec<&str>> {
        text.lines().map(|line| line.split(',').collect()).collect()
    };
    let data = cells(include_str!("data/columns.csv"));
    let read = |name: &str| {
        let index = data[0].iter().position(|&header| header == name).unwrap();
        let fields = data[1..].iter().map(|row| row[index]);
        if name.starts_with("class") {
            Variable::Classes(fields.map(|field| field.parse().ok()).collect())
        } else {
            Variable::Numbers(fields.map(|field| field.parse().unwrap()).collect())
        }
    };
    let stored = cells(include_str!("data/scores.csv"));
    assert_eq!(stored.len(), 1 + 21);
    for row in &stored[1..] {
        let (x, y) = (read(row[0]), read(row[1]));
        for (statistic, expected) in STATISTICS.into_iter().zip(&row[2..]) {
            assert_close(score(statistic, x.column(), y.column()), expected.parse().unwrap());
            assert_close(score(statistic, y.column(), x.column()), expected.parse().unwrap());
        }
    }
}

#[test]
fn repeating_every_row_changes_nothing() {
    let (x, y) = (vec![1.0, 2.0, 3.0], vec![10.0, 20.0, 5.0]);
    let found = score(&Plain, Numbers(&x.repeat(100_000)), Numbers(&y.repeat(100_000)));
    assert_close(found, definition(Plain, &Variable::Numbers(x), &Variable::Numbers(y)).unwrap());
}

#[test]
fn the_largest_and_smallest_floats_score_like_ordinary_ones() {
    let (x, y) = ([-2.0, 2.0, 0.0, 1.0, -1.0, 2.0], Numbers(&[1.0, 5.0, f64::NAN, 3.0, 4.0, 6.0]));
    for statistic in STATISTICS {
        for scale in [f64::MAX / 2.0, f64::from_bits(1)] {
            let found = score(statistic, Numbers(&x.map(|value| value * scale)), y);
            assert_close(found, score(statistic, Numbers(&x), y));
        }
    }
}

#[test]
fn one_far_outlier_costs_the_bias_corrected_score_no_accuracy() {
    let with_top = |top| vec![0.3, top, 0.1, 0.7, 0.2, 0.9, 0.5];
    let y = Variable::Numbers(vec![1.0, 6.0, 2.0, 5.0, 0.0, 9.0, 3.0]);
    let expected = definition(BiasCorrected, &Variable::Numbers(with_top(2.0)), &y).unwrap();
    assert_close(score(&BiasCorrected, Numbers(&with_top(1e15)), y.column()), expected);
}
