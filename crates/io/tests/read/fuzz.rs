//! No bytes make the reader panic. `PROPTEST_CASES` lengthens the search.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use undilute::Column;
use undilute_io::read_from;

use crate::declared::fixture;
use crate::{PEOPLE_CSV, WORKBOOK, gzip, npy, options};

const ARGUMENTS: [&str; 10] = [
    "",
    "--transpose",
    "--no-header",
    "--transpose --no-header",
    "--separator space --decimal comma",
    "--header-line 2 --na 1",
    "--text a",
    "--keep-blank-rows --not-na NA",
    "--quote none --data-line 3",
    "--transpose --not-na a=NA --data-line 2",
];

/// Text made of the pieces that the reader treats specially.
fn table_like() -> impl Strategy<Value = Vec<u8>> {
    let pieces = vec![
        ",", ",", ";", " ", "\t", "\n", "\n", "\r", "\"", ".", "1", "25", "-9999", "1e999", "a",
        "é", "NA", "Total", "# ", "!Series_", "1,2", "\u{feff}",
    ];
    vec(select(pieces), 0..40).prop_map(|pieces| pieces.concat().into_bytes())
}

/// A good file with a few bytes changed, added or removed.
fn mutated() -> impl Strategy<Value = Vec<u8>> {
    let files = vec![
        PEOPLE_CSV.into(),
        gzip(PEOPLE_CSV.as_bytes()),
        npy("'<f4'", false, "(2, 3)", &[64; 24]),
        WORKBOOK.to_vec(),
        fixture("people.dta"),
        fixture("survey-12.dta"),
        fixture("people.xpt"),
        fixture("types.parquet"),
    ];
    (select(files), vec(any::<(Index, Option<u8>, bool)>(), 1..4)).prop_map(|(mut file, edits)| {
        for (at, added, removes) in edits {
            let at = at.index(file.len());
            file.splice(at..at + usize::from(removes), added);
        }
        file
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: ProptestConfig::default().cases.max(3000),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_a_sound_table_or_an_error(
        file in prop_oneof![vec(any::<u8>(), 0..200), table_like(), mutated()],
        arguments in select(&ARGUMENTS),
    ) {
        if let Ok(loaded) = read_from(file.as_slice(), &options(arguments)) {
            prop_assert!(loaded.table.rows() > 0);
            for column in loaded.table.columns() {
                if let Column::Numeric(numbers) = column {
                    prop_assert!(!numbers.iter().any(|number| number.is_infinite()));
                }
            }
        }
    }
}
