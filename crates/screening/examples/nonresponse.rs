//! A test score near 100 depends on columns 0, 1 and 2, and low scorers tend not to report it.
//! Column 3 affects only who reports.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use screening::{Column, Imputation, Screen};

const ROWS: usize = 300;
const COLS: usize = 5_000;

fn main() -> screening::Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let x: Vec<Vec<f64>> = (0..COLS).map(|_| (0..ROWS).map(|_| normal()).collect()).collect();
    let y: Vec<f64> = (0..ROWS)
        .map(|row| {
            let score = 100.0 + x[0][row] + x[1][row] - x[2][row] + normal();
            let is_reported = 0.2 * (score - 100.0) + x[3][row] + normal() > -0.6;
            if is_reported { score } else { f64::NAN }
        })
        .collect();
    let columns: Vec<_> = x.iter().map(|values| Column::Numbers(values)).collect();
    let top_four = Screen { keep: Some(4), ..Screen::default() };

    for imputation in [Imputation::Combined, Imputation::Mean, Imputation::Zero, Imputation::Drop] {
        let found = Screen { imputation, ..top_four }.run(&columns, Column::Numbers(&y))?;
        println!("{imputation:?} keeps {:?} from {} rows", found.ranking.kept(), found.rows_used);
    }
    let found = Screen { explain: true, ..top_four }.run(&columns, Column::Numbers(&y))?;
    if let Some(ranking) = found.explanation.and_then(|explanation| explanation.missingness) {
        println!("Column {} best explains who is missing", ranking.kept()[0]);
    }
    Ok(())
}
