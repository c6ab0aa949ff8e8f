//! Missing responses, blanks, folds, threads and bad input.

mod common;

use std::ops::ControlFlow;

use common::{STATISTICS, assert_close, score};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use screening::Column::{Classes, Numbers, Sparse};
use screening::*;

const NAN: f64 = f64::NAN;

/// AR(0.5) columns, and a response of mean 100 that depends on the first four. About 35% of it is
/// missing, mostly the low values.
struct Study {
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
}

impl Study {
    fn new(rows: usize, cols: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let mut x = vec![(0..rows).map(|_| normal()).collect::<Vec<_>>()];
        for previous in 0..cols - 1 {
            x.push(x[previous].iter().map(|v| 0.5 * v + 0.75f64.sqrt() * normal()).collect());
        }
        let respond = |row: usize| {
            let signal = x[..4].iter().map(|column| column[row]).sum::<f64>();
            let y = signal + rng.sample::<f64, _>(StandardNormal);
            let is_missing = rng.random_bool(1.0 / (1.0 + (0.9 + 0.5 * y).exp()));
            if is_missing { NAN } else { 100.0 + y }
        };
        Self { y: (0..rows).map(respond).collect(), x }
    }

    fn columns(&self) -> Vec<Column<'_>> {
        self.x.iter().map(|values| Numbers(values)).collect()
    }

    fn run(&self, screen: Screen<'_>) -> Screening {
        screen.run(&self.columns(), Numbers(&self.y)).unwrap()
    }

    fn copy_rows(&self, rows: &[usize]) -> Self {
        let copy = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self { x: self.x.iter().map(copy).collect(), y: copy(&self.y) }
    }
}

#[test]
fn the_true_columns_survive_a_response_missing_not_at_random() {
    let (mut successes, mut missing) = (0, 0);
    for seed in 0..100 {
        let found = Study::new(200, 1_000, seed).run(Screen::default());
        assert_eq!(found.ranking.kept().len(), 37);
        successes += usize::from((0..4).all(|column| found.ranking.kept().contains(&column)));
        missing += found.missing;
    }
    assert!((60..80).contains(&(missing / 100)), "{missing} missing in all");
    assert!(successes >= 97, "{successes} successes");
}

#[test]
fn the_default_ranking_ignores_the_origin_and_units_of_the_response() {
    let study = Study::new(80, 200, 1);
    let expected = study.run(Screen::default()).ranking;
    for (shift, scale) in [(-100.0, 1.0), (1e6, -2.5), (0.0, 1e-200), (0.0, 1e300)] {
        let y: Vec<_> = study.y.iter().map(|y| (y + shift) * scale).collect();
        let found = Screen::default().run(&study.columns(), Numbers(&y)).unwrap();
        assert_eq!(found.ranking.order(), expected.order());
    }
}

#[test]
fn each_imputation_scores_like_the_response_filled_in_by_its_formula() {
    let x = Numbers(&[0.3, 1.2, -0.5, 2.0, 0.9, -1.4]);
    let numbers = Numbers(&[7.0, NAN, 1.0, 9.0, 3.0, NAN]);
    let binary = Classes(&[Some(8), None, Some(3), Some(8), Some(8), None]);
    let three = Classes(&[Some(0), None, Some(1), Some(2), Some(0), None]);
    let four = Classes(&[0, 3, 1, 2, 0, 3].map(Some));
    for (imputation, response, filled) in [
        (Imputation::Mean, numbers, Numbers(&[2.0, 0.0, -4.0, 4.0, -2.0, 0.0])),
        (Imputation::Zero, numbers, Numbers(&[7.0, 0.0, 1.0, 9.0, 3.0, 0.0])),
        (Imputation::Mean, binary, Numbers(&[0.25, 0.0, -0.75, 0.25, 0.25, 0.0])),
        (Imputation::Zero, binary, Numbers(&[1.0, 0.0, 0.0, 1.0, 1.0, 0.0])),
        (Imputation::Mean, three, four),
        (Imputation::Zero, three, four),
    ] {
        for statistic in STATISTICS {
            let found = Screen { statistic, imputation, ..Screen::default() }.run(&[x], response);
            assert_close(found.unwrap().ranking.scores()[0], score(statistic, x, filled));
        }
    }
}

#[test]
fn dropping_and_explaining_match_screenings_of_their_own() {
    let study = Study::new(60, 30, 2);
    let top_five = Screen { keep: Some(5), ..Screen::default() };
    let observed: Vec<_> = (0..60).filter(|&row| !study.y[row].is_nan()).collect();
    let complete = study.copy_rows(&observed).run(Screen { explain: true, ..top_five });
    assert_eq!(complete.explanation.unwrap().missingness, None);

    let dropped = study.run(Screen { imputation: Imputation::Drop, ..top_five });
    assert_eq!(dropped.ranking, complete.ranking);
    assert_eq!((dropped.rows_used, dropped.missing), (observed.len(), 60 - observed.len()));

    let delta: Vec<_> = study.y.iter().map(|y| f64::from(!y.is_nan())).collect();
    let of_delta = top_five.run(&study.columns(), Numbers(&delta)).unwrap().ranking;
    for imputation in [Imputation::Combined, Imputation::Mean, Imputation::Drop] {
        let why = study.run(Screen { imputation, explain: true, ..top_five }).explanation.unwrap();
        assert_eq!(why.complete_rows, complete.ranking);
        assert_eq!(why.missingness.as_ref(), Some(&of_delta));
    }
}

#[test]
fn the_default_raises_only_the_columns_that_best_explain_who_responds() {
    let found = Study::new(60, 41, 2).run(Screen { explain: true, ..Screen::default() });
    let why = found.explanation.unwrap();
    let missingness = why.missingness.unwrap();
    let decile = missingness.scores()[missingness.order()[4]];
    let scale = (60.0 - 3.0) / (60.0 - found.missing as f64 - 3.0);
    for (rank, &column) in missingness.order().iter().enumerate() {
        let own = why.complete_rows.scores()[column];
        let raised = (own + scale * (missingness.scores()[column] - decile) / 2.0).min(2.0 * own);
        assert_close(found.ranking.scores()[column], if rank < 4 { raised } else { own });
    }
    assert_eq!(found.rows_used, 60);
}

#[test]
fn sparse_columns_score_as_their_dense_copies_do() {
    let mut study = Study::new(120, 60, 8);
    for (index, column) in study.x.iter_mut().enumerate() {
        // From no entries to nearly all; every third column is an indicator, and some have huge units.
        let thin = |(row, value): (usize, &mut f64)| match index % 3 {
            _ if (row * 37 + index) % 120 >= index * index / 30 => *value = 0.0,
            0 => *value = 1.0,
            1 => *value *= 1e300,
            _ => {}
        };
        column.iter_mut().enumerate().for_each(thin);
    }
    study.x[20][7] = NAN;
    let entries = |column: &Vec<f64>| -> (Vec<u32>, Vec<f64>) {
        (0..).zip(column.clone()).filter(|&(row, value)| value != 0.0 || row == 3).unzip()
    };
    let entries: Vec<_> = study.x.iter().map(entries).collect();
    let sparse: Vec<_> =
        entries.iter().map(|(rows, values)| Sparse { length: 120, rows, values }).collect();
    let classes: Vec<_> = study.y.iter().map(|y| (!y.is_nan()).then_some(*y as u32 % 3)).collect();
    let fold: Vec<_> = (10..120).rev().chain(40..60).collect();
    for statistic in STATISTICS {
        for (response, rows) in [(Numbers(&study.y), None), (Classes(&classes), Some(&fold[..]))] {
            let screen = Screen { statistic, rows, ..Screen::default() };
            let [sparse, dense] =
                [&sparse, &study.columns()].map(|x| screen.run(x, response).unwrap().ranking);
            sparse.scores().iter().zip(dense.scores()).for_each(|(&a, &b)| assert_close(a, b));
        }
    }
    let disordered = Sparse { length: 120, rows: &[5, 2], values: &[1.0, 1.0] };
    let outcome = Screen::default().run(&[disordered], Numbers(&study.y));
    assert_eq!(outcome, Err(Error::Malformed { place: Source::Column(0) }));
}

#[test]
fn a_fold_is_screened_like_a_copy_of_its_rows() {
    let mut study = Study::new(60, 30, 3);
    study.x[5][10..20].fill(NAN);
    study.x[6][0] = f64::INFINITY;
    let rows: Vec<_> = (0..60).rev().filter(|row| row % 5 != 0).chain([1, 1]).collect();
    let screen = Screen { explain: true, ..Screen::default() };
    assert_eq!(
        study.run(Screen { rows: Some(&rows), ..screen }),
        study.copy_rows(&rows).run(screen)
    );
}

#[test]
fn a_column_with_blanks_is_scored_on_its_own_rows_and_shrunk() {
    let y = Numbers(&[1.0, 9.0, 2.0, 4.0, 7.0, 3.0, 8.0]);
    let numbers = Numbers(&[0.0, NAN, 0.0, 1.0, 1.0, NAN, 1.0]);
    let classes = Classes(&[Some(4), None, Some(4), Some(2), Some(2), None, Some(2)]);
    let on_own_rows =
        score(&Pearson, Numbers(&[0.0, 0.0, 1.0, 1.0, 1.0]), Numbers(&[1.0, 2.0, 4.0, 7.0, 8.0]));
    assert_close(score(&Pearson, numbers, y), on_own_rows * (5.0 - 3.0) / (7.0 - 3.0));
    assert_close(score(&Pearson, classes, y), on_own_rows * (5.0 - 3.0) / (7.0 - 3.0));
}

#[test]
fn blanks_do_not_help_an_unrelated_column() {
    let lengths = [200, 100, 30, 10, 5, 4];
    let mut study = Study::new(200, 6_000, 4);
    study.y = Study::new(200, 4, 5).x.swap_remove(0);
    for (index, column) in study.x.iter_mut().enumerate() {
        let length = lengths[index % 6];
        column[length..].fill(NAN);
        column.rotate_right(index % 197);
    }
    for statistic in STATISTICS {
        let found = study.run(Screen { statistic, keep: Some(300), ..Screen::default() });
        let mut kept = [0; 6];
        found.ranking.kept().iter().for_each(|column| kept[column % 6] += 1);
        // Chance alone makes a ratio of such counts vary by about a fifth.
        assert!(kept.iter().all(|&count| 2 * count < 3 * kept[0]), "{kept:?}");
    }
}

#[test]
fn uninformative_columns_score_zero_and_keep_their_order() {
    let columns = [
        Numbers(&[2.0; 6]),
        Numbers(&[NAN; 6]),
        Numbers(&[NAN, NAN, NAN, 1.0, 2.0, 3.0]),
        Numbers(&[1.0, 2.0, 3.0, 4.0, NAN, NAN]),
        Classes(&[Some(1); 6]),
        Classes(&[None; 6]),
    ];
    for statistic in STATISTICS {
        let screen = Screen { statistic, keep: Some(99), ..Screen::default() };
        let found = screen.run(&columns, Numbers(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0])).unwrap();
        assert_eq!(found.ranking.scores(), [0.0; 6]);
        assert_eq!(found.ranking.kept(), [0, 1, 2, 3, 4, 5]);
    }
}

#[test]
fn the_thread_count_changes_neither_scores_nor_errors() {
    let mut study = Study::new(70, 500, 6);
    study.x[17][3] = NAN;
    let run_on = |threads, study: &Study| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Screen::default().run(&study.columns(), Numbers(&study.y)))
    };
    assert_eq!(run_on(1, &study).unwrap(), run_on(5, &study).unwrap());

    study.x[240..].iter_mut().for_each(|column| column[9] = f64::NEG_INFINITY);
    assert_eq!(run_on(5, &study), Err(Error::Infinite { place: Source::Column(240), row: 9 }));
}

#[test]
fn progress_rises_to_its_total_unless_cancelled() {
    let study = Study::new(30, 200, 7);
    let run = |answer: ControlFlow<()>| {
        let mut reports = Vec::new();
        let screen = Screen { explain: true, ..Screen::default() };
        let outcome = screen.run_with_progress(&study.columns(), Numbers(&study.y), |progress| {
            reports.push(progress);
            answer
        });
        (outcome.err(), reports)
    };
    let (error, reports) = run(ControlFlow::Continue(()));
    assert!(error.is_none() && reports.is_sorted_by(|a, b| a.done < b.done));
    assert_eq!(reports.last(), Some(&Progress { done: 400, total: 400 }));

    let (error, reports) = run(ControlFlow::Break(()));
    assert_eq!((error, reports.len()), (Some(Error::Cancelled), 1));
}

#[test]
fn an_unusable_response_is_named() {
    let x = Numbers(&[1.0, 2.0, 3.0, 4.0, 5.0]);
    let infinite = Error::Infinite { place: Source::Response, row: 1 };
    for (response, expected) in [
        (Numbers(&[NAN; 5]), Error::ResponseAllMissing),
        (Classes(&[None; 5]), Error::ResponseAllMissing),
        (Numbers(&[1.0, 2.0, NAN, 3.0, NAN]), Error::TooFewResponses { observed: 3 }),
        (Numbers(&[7.0, 7.0, NAN, 7.0, 7.0]), Error::ConstantResponse),
        (Classes(&[Some(2); 5]), Error::ConstantResponse),
        (Numbers(&[NAN, f64::INFINITY, 1.0, 2.0, 3.0]), infinite),
        (Numbers(&[1.0]), Error::Length { column: 0, found: 5, expected: 1 }),
    ] {
        for imputation in
            [Imputation::Combined, Imputation::Mean, Imputation::Zero, Imputation::Drop]
        {
            let outcome = Screen { imputation, ..Screen::default() }.run(&[x], response);
            assert_eq!(outcome, Err(expected.clone()));
        }
    }
}

#[test]
fn unusable_options_are_named() {
    struct Overflowing;
    impl Statistic for Overflowing {
        fn scorer<'a>(&'a self, _: &'a Sample) -> Scorer<'a> {
            Box::new(|_| f64::INFINITY)
        }
    }
    let (y, usual) = (Numbers(&[1.0, 2.0, 3.0, 4.0]), Screen::default());
    let error = |screen: Screen<'_>| screen.run(&[y], y).unwrap_err();
    assert_eq!(usual.run(&[], y), Err(Error::NoColumns));
    assert_eq!(error(Screen { keep: Some(0), ..usual }), Error::KeepNothing);
    assert_eq!(error(Screen { rows: Some(&[4]), ..usual }), Error::NoSuchRow { row: 4, rows: 4 });
    assert_eq!(error(Screen { rows: Some(&[]), ..usual }), Error::TooFewResponses { observed: 0 });
    let unrankable = Error::Score { column: 0, score: f64::INFINITY };
    assert_eq!(error(Screen { statistic: &Overflowing, ..usual }), unrankable);
}
