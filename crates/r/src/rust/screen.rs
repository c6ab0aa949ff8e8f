//! Screening.

use extendr_api::prelude::*;
use undilute::screening::Ranking;
use undilute::{ScreenOptions, Screened};

use crate::convert::{positions, read, strings};
use crate::{guarded, table, work};

/// Each column's score, and the positions of the columns in each ranking.
#[extendr]
fn rank_columns(data: List, response: &str, options: Robj, control: List) -> List {
    guarded(|| {
        let (table, options): (_, ScreenOptions) = (table::borrow(&data)?, read(&options)?);
        let statistic = options.statistic.description();
        let Screened { names, screening, notes, .. } = work::run(&control, |monitor| {
            undilute::screen(&table, response, &ScreenOptions { monitor, ..options })
        })?;
        let kept = |ranking: Option<&Ranking>| {
            ranking.map_or_else(Robj::default, |ranking| positions(ranking.kept().iter().copied()))
        };
        let explanation = screening.explanation.as_ref();
        Ok(list!(
            names = names,
            scores = screening.ranking.scores(),
            kept = kept(Some(&screening.ranking)),
            kept_for_missingness = kept(explanation.and_then(|why| why.missingness.as_ref())),
            kept_on_complete_rows = kept(explanation.map(|why| &why.complete_rows)),
            statistic = statistic,
            rows_used = screening.rows_used,
            missing = screening.missing,
            notes = strings(notes)
        )
        .into())
    })
}

extendr_module! {
    mod screen;
    fn rank_columns;
}
