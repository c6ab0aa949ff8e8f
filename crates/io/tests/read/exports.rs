//! Files as survey tools, archives and NumPy write them.

use undilute_io::Needed;

use crate::{check, check_with, options};

#[test]
fn headings_below_the_names_are_skipped_or_named() {
    let ids = r#""{""ImportId"":""QID1""}","{""ImportId"":""QID2""}""#;
    let file = |headings: &str| format!("age,q\n{headings}\n31,2\n45,1\n58,2\n");
    let (table, questions) = ("age: 31 45 58 | q: 2 1 2", "Your age?,\"How often,\nin a week?\"");
    let hint = |word, line| {
        format!("error: line 2: '{word}' in column 'age' is not a number; give --data-line {line}")
    };
    check([
        (file(&format!("{questions}\n{ids}")), "", format!("{table}\nskipped Qualtrics'")),
        (file(questions), "", hint("Your age?", 4)),
        (file(questions), "--data-line 4", table.into()),
        (file("years,"), "", hint("years", 3)),
        (file("years,1 to 5,extra"), "--header-line 1 --data-line 3", table.into()),
        (file("years,"), "--no-header --data-line 3", "0: 31 45 58 | 1: 2 1 2".into()),
        (file("years,"), "--data-line 9", "error: the file has names but no data".into()),
    ]);
}

#[test]
fn a_series_matrix_is_read_between_its_markers() {
    let file = "!Series_title\t\"Tumours of 2\"\"\n\n!Sample_title\t\"a\"\t\"b\"\n\
        !series_matrix_table_begin\n\"ID_REF\"\t\"GSM1\"\t\"GSM2\"\n\"p_at\"\t1.5\t2\n\
        \"q_at\"\tnull\t4\n!series_matrix_table_end\n";
    let note = "skipped the GEO metadata above line 5";
    let by_probe = format!("ID_REF: 'GSM1' 'GSM2' | p_at: 1.5 2 | q_at: NaN 4\n{note}");
    check([
        (
            file.into(),
            "",
            format!("ID_REF: 'p_at' 'q_at' | GSM1: 1.5 NaN | GSM2: 2 4\n{note}; --tr"),
        ),
        (file.into(), "--transpose", by_probe.clone()),
        (file.replace('\n', "\r\n"), "--transpose --header-line 5", by_probe),
        (file.replace("\"ID_REF\"", ""), "", format!("GSM1: 1.5 NaN | GSM2: 2 4\n{note}\nset")),
        (file.replace("\t4", ""), "", "error: line 7 has 2 field(s)".into()),
    ]);
}

#[test]
fn names_may_be_a_comment() {
    let table = "y: 1.5 4 | a: 2 5 | b: 3 6";
    let file =
        |comment, separator| format!("{comment}\n{}", "1.5 2 3\n4 5 6\n".replace(' ', separator));
    let commented = format!("{table}\ntook the names from the comment on line 1");
    for comment in ["# y a b", "# y,a,b", "# y, a, b", "# y\ta\tb"] {
        check([" ", ",", "\t"].map(|separator| (file(comment, separator), "", &commented)));
    }
    let titled = format!("{table}\nskipped the title");
    check([
        (file("# Run 7, of a long series\n# y a b", " "), "", format!("{titled}\ntook the names")),
        (file("# Run 7, of a long series\ny a b", " "), "", titled),
        (file("# y a b", " "), "--header-line 1", commented),
        (file("# Run 7, of a long series", " "), "", "error: line 2 holds numbers".into()),
        ("# y\n1.5\n".into(), "", "y: 1.5\ntook the names".into()),
        (file("# y a b", " "), "--no-header", "0: 1.5 4 | 1: 2 5 | 2: 3 6\nskipped".into()),
    ]);
    for name in ["#", "#id", "# of visits"] {
        check([(format!("{name},a,b\n1.5,2,3\n4,5,6\n"), "", table.replace('y', name))]);
    }
}

#[test]
fn lists_of_choices_are_not_decimals() {
    let file = |separator: &str, answers: &str| {
        let rows = answers.split(' ').map(|answer| format!("7{separator}\"{answer}\"\n"));
        format!("x{separator}q\n{}", String::from_iter(rows))
    };
    let refused = "error: line 2: '1,2' in column 'q' may be a list of choices or a number";
    check([
        (file(",", "1,2 3"), "", refused),
        (file(",", "1,2 3,1 12,99"), "", refused),
        (file(";", "1,2 1 2 3 2,3 1,3 1,2"), "", refused),
        (file("\t", "1,2 1,2,4"), "", refused),
        ("x,1,2\nq,\"1,2\",3\n".into(), "--transpose", refused),
        (file(",", "1,2 3"), "--text q", "x: 7 7 | q: '1,2' '3'"),
        (file(",", "1,2 3"), "--decimal comma", "x: 7 7 | q: 1.2 3"),
        ("x,q\n0.5,\"1,2\"\n1,\"2,3\"\n".into(), "--text q", "x: 0.5 1 | q: '1,2' '2,3'"),
    ]);
    let mut unused = options("");
    unused.needed = Needed::AllBut(vec!["q".into()]);
    check_with("x,q\n0.5,\"1,2\"\n1,\"2,3\"\n", &unused, "x: 0.5 1 | q: NaN NaN");

    for (separator, numbers) in [
        (",", "1,2 72,5"),
        (",", "1,2 3,3"),
        (",", "1,2 1,05"),
        (",", "1,2 -1,2"),
        (";", "1,2 3"),
        (";", "1 1,5 2 2,5 3 3,5 4 4,5 5"),
        (";", "1,6 1,7 1,8 1,9 2"),
    ] {
        let xs = vec!["7"; numbers.split(' ').count()].join(" ");
        let expected = format!("x: {xs} | q: {}\nread commas", numbers.replace(',', "."));
        check([(file(separator, numbers), "", expected)]);
    }
    check([
        ("x,q\n\"70,25\",\"1,2\"\n", "", "x: 70.25 | q: 1.2\nread commas"),
        ("x,q,y\n3,1,2\n4,2,3\n5,1;2,4\n", "--text q", "x: 3 4 5 | q: '1' '2' '1;2' | y: 2 3 4"),
    ]);
}
