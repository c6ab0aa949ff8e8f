//! Dialects, encodings and layouts of delimited text.

use undilute_io::{ReadOptions, read_from, read_table};

use crate::{PEOPLE, PEOPLE_CSV, check, describe, gzip, options};

#[test]
fn every_dialect_gives_the_clean_table() {
    let files = [
        PEOPLE_CSV.to_owned(),
        PEOPLE_CSV.replace(',', ";"),
        PEOPLE_CSV.replace(',', "\t"),
        PEOPLE_CSV.replace(',', "|"),
        PEOPLE_CSV.replace(',', ", "),
        PEOPLE_CSV.replace(",,", ",NA,").replace(',', " "),
        PEOPLE_CSV.replace('\n', "\r\n"),
        PEOPLE_CSV.replace('\n', "\r"),
        PEOPLE_CSV.replace('\n', ",,\n"),
        PEOPLE_CSV.replace('\n', "\n\n,,\n  \n"),
        PEOPLE_CSV.replace("Bern", "\"Bern\""),
        PEOPLE_CSV.replace(",Bern", ", \"Bern\""),
        PEOPLE_CSV.replace("-0.25", "−2.5E-1"),
        PEOPLE_CSV.trim_end().to_owned(),
        format!("\u{feff}{PEOPLE_CSV}"),
        " age   dose  city\n  31    1.5  Zürich\n  45      .  Bern\n  58  -0.25  Bern\n".to_owned(),
    ];
    check(files.map(|file| (file, "", PEOPLE)));
}

#[test]
fn a_title_does_not_hide_the_separator_of_a_wide_file() {
    for (separator, mark) in [(",", "."), (";", ","), ("\t", ",")] {
        for width in [4, 200, 5000] {
            let line = |cell: &dyn Fn(usize) -> String| {
                Vec::from_iter((0..width).map(cell)).join(separator) + "\n"
            };
            let rows: String =
                (0..20).map(|i| line(&|j| format!("-{}{mark}{:02}", i % 7, j % 97))).collect();
            let file = format!("My title\n\n{}{rows}", line(&|j| format!("x{j}")));
            let table = read_from(file.as_bytes(), &ReadOptions::default()).unwrap().table;
            assert_eq!((table.rows(), table.names().len()), (20, width));
            assert_eq!(table.columns()[3].numbers().unwrap()[2], -2.03);
        }
    }
}

#[test]
fn what_is_assumed_is_noted() {
    let titled = |title: &str| format!("{title}\n{PEOPLE_CSV}");
    let cases = [
        (PEOPLE_CSV.replace(',', ";").replace('.', ","), "read commas as decimal marks"),
        (PEOPLE_CSV.replace(',', "\t").replace('.', ","), "read commas as decimal marks"),
        (PEOPLE_CSV.replace("1.5", "\"1,5\"").replace("-0.25", "\"-0,25\""), "read commas"),
        (titled("Study of doses\n"), "skipped the title above line 3"),
        (titled("Doses,,\n,,"), "skipped the title above line 3"),
        (titled("Exported,2024\nBy,Ann"), "skipped the title above line 3"),
        (titled("# a comment"), "skipped the title above line 2"),
        (titled("sep=,"), "skipped the title above line 2"),
    ];
    check(cases.map(|(file, note)| (file, "", format!("{PEOPLE}\n{note}"))));
}

#[test]
fn encodings_and_gzip_are_undone() {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{PEOPLE_CSV}").encode_utf16().flat_map(to_bytes).collect()
    };
    let latin = Vec::from_iter(PEOPLE_CSV.chars().map(|c| c as u8));
    let packed = gzip(PEOPLE_CSV.as_bytes());
    let late_accent = [b"x,y\n", "1,a\n".repeat(300_000).as_bytes(), b"2,\xfc\n"].concat();
    check([
        (utf16(u16::to_le_bytes), "", PEOPLE.into()),
        (utf16(u16::to_be_bytes), "", PEOPLE.into()),
        (latin, "", format!("{PEOPLE}\nread the text as windows-1252")),
        (packed[..packed.len() - 9].to_vec(), "", "error: cannot read the file".into()),
        (packed, "", PEOPLE.into()),
        (late_accent, "", "error: line 300002 is not UTF-8; give the file's --encoding".into()),
    ]);
}

#[test]
fn an_encoding_is_stated_or_else_windows_1252() {
    let cases: [(&[u8], _, _); 9] = [
        (b"\xb5g,y\n1,2\n", "", "µg: 1 | y: 2\nread the text as windows-1252"),
        (b"y,x\n1,caf\xe9", "", "y: 1 | x: 'café'\nread the text as windows-1252"),
        (b"\xb5g,y\n1,2\n", "--encoding latin1", "µg: 1 | y: 2"),
        (b"\x94\x4e,y\n1,2\n", "--encoding Shift_JIS", "年: 1 | y: 2"),
        (b"x\0\n\x001\0", "--encoding utf-16le", "x: 1"),
        ("\u{feff}µg\n1\n".as_bytes(), "--encoding latin1", "µg: 1"),
        (b"x\n\xb5g\n", "--encoding utf-8", "error: line 2 is not UTF-8"),
        (b"x\n\x94\n", "--encoding shift_jis", "error: line 2 is not Shift_JIS"),
        (b"x\n1\n", "--encoding morse", "error: --encoding 'morse' is not known"),
    ];
    check(cases);
}

#[test]
fn stray_quotes_swallow_no_rows() {
    let refused = "error: a quote on line 2 closes on line 4";
    for file in [
        "x,n\n1,\"big\n2,a\n3,small\"\n4,a\n",
        "n,x\n\"big,1\na,2\n5\",3\na,4\n",
        "x,n,y\n1,\",5\n2,a,6\n3,\",7\n4,a,8\n",
        "x,n,m\n1,\"big,a\n2,a,b\n3,a,small\"\n4,a,b\n",
    ] {
        for (separator, name) in [(",", "comma"), ("\t", "tab"), (" ", "space")] {
            for newline in ["\n", "\r\n", "\r"] {
                let file = file.replace(',', separator).replace('\n', newline);
                check([(&file, "", refused)]);
                let literal = options(&format!("--quote none --separator {name}"));
                assert_eq!(read_from(file.as_bytes(), &literal).unwrap().table.rows(), 4);
            }
        }
    }
    let note = |file: &str, arguments| {
        let table = read_from(file.as_bytes(), &options(arguments)).unwrap().table;
        table.columns()[1].label(0).unwrap()
    };
    assert_eq!(note("x,n\n1,\"well\nor, rather\"\n2,a\n", ""), "well\nor, rather");
    assert_eq!(note("x,n\n1,\"a\n2,b\"\n3,c\n", "--quote double"), "a\n2,b");
    assert_eq!(note("x\tn\n1\t\"big\n2\ta\n", "--quote none"), "\"big");
}

#[test]
fn blank_rows_are_kept_on_request() {
    for newline in ["\n", "\r\n", "\r"] {
        for (file, kept, skipped) in [
            ("x,y\n1,2\n,\n\n3,4\n\n \n", "x: 1 NaN NaN 3 | y: 2 NaN NaN 4", "x: 1 3 | y: 2 4"),
            ("\nx\ty\n1\ta\n\t\n", "x: 1 NaN | y: 'a' _", "x: 1 | y: 'a'"),
            ("x\n\n1\n \n\n2\n\n", "x: NaN 1 NaN NaN 2", "x: 1 2"),
            ("x\n1\n\"\"\n", "x: 1 NaN", "x: 1 NaN"),
            ("x,y\n,\n", "x: NaN | y: NaN", "error: the file has names but no data"),
        ] {
            let file = file.replace('\n', newline);
            check([(&file, "--keep-blank-rows", kept), (&file, "", skipped)]);
        }
    }
    // Long enough that blank lines meet the ends of chunks, and fill the last ones.
    let file = format!("x\n{}2{}", "1\n\n\n".repeat(200_000), "\n".repeat(600_000));
    check([(file, "--keep-blank-rows", format!("x: {}2", "1 NaN NaN ".repeat(200_000)))]);
}

#[test]
fn row_names_are_set_aside() {
    let unnamed = "x: 5 6 | y: 7 8\nset aside the unnamed column 1 as row names";
    check([
        ("\"\",\"x\",\"y\"\n\"1\",5,7\n\"2\",6,8\n", "", unnamed),
        ("\"x\" \"y\"\n\"a b\" 5 7\n\"c\" 6 8\n", "", unnamed),
        ("x\ty\na\t5\t7\nb\t6\t8\n", "", unnamed),
        (",x,y\n0,5,7\n1,6,8\n", "", unnamed),
        ("x,y\n5,7,\n6,8,\n", "", "x: 5 6 | y: 7 8"),
        ("x,id\n5,a\n6,b\n", "", "x: 5 6 | id: 'a' 'b'"),
    ]);
}

#[test]
fn small_files_serve_for_covariances_and_prediction() {
    check([
        ("a,b\n0.2,0.3\n", "", "a: 0.2 | b: 0.3"),
        ("a\n0.2\n", "", "a: 0.2"),
        ("a\n0.2\n\"\"\n0.4\n", "", "a: 0.2 NaN 0.4"),
        ("a,b\n2,1\n1,3\n", "", "a: 2 1 | b: 1 3"),
        (",a,b\na,2,1\nb,1,3\n", "", "a: 2 1 | b: 1 3\nset aside the unnamed"),
        ("v,a,total\na,2,1\ntotal,1,3\n", "", "v: 'a' 'total' | a: 2 1 | total: 1 3"),
        ("a;b\n0,2;0,3\n", "", "a: 0.2 | b: 0.3\nread commas"),
        ("age,home town\n31,New York\n", "", "age: 31 | home town: 'New York'"),
    ]);
}

#[test]
fn headers_can_be_numbers_absent_or_stated() {
    check([
        ("0,1\n5,7\n", "", "0: 5 | 1: 7\ntook the numbers on line 1 as names"),
        ("0.5,1\n5,7\n", "", "error: line 1 holds numbers where the column names should be"),
        ("0.5,1\n5,7\n", "--no-header", "0: 0.5 5 | 1: 1 7"),
        ("0.5,1\n5,7\n", "--header-line 1", "0.5: 5 | 1: 7"),
        ("a,a\nx,y\n5,7\n", "--header-line 2", "x: 5 | y: 7"),
        ("dose, mg\n1,5\n2,5\n", "--separator semicolon", "dose, mg: 1.5 2.5\nread commas"),
    ]);
}

#[test]
fn a_transposed_file_has_a_variable_on_each_line() {
    let genes = "g1: 1 2 3 | y: 'a' 'b' 'a'";
    let file = |header: &str| format!("{header}g1,1,2,3\ny,a,b,a\n");
    check([
        (file("gene,s1,s2,s3\n"), "--transpose", format!("gene: 's1' 's2' 's3' | {genes}")),
        (file(",0,1,2\n"), "--transpose", format!("{genes}\nset aside the unnamed")),
        (file("s1,s2,s3\n"), "--transpose", genes.into()),
        (file(""), "--transpose", genes.into()),
        (file("g0,4,5,oops\n"), "--transpose", "error: line 1: 'oops' in column 'g0'".into()),
        ("1,2\n3,4\n".into(), "--transpose --no-header", "0: 1 2 | 1: 3 4".into()),
    ]);
}

#[test]
fn malformed_files_are_refused() {
    check([
        ("", "", "error: the file is empty"),
        ("\n , \n", "", "error: the file is empty"),
        ("a,b\n", "", "error: the file has names but no data"),
        (",1,2\n", "--transpose", "error: the file holds only row names"),
        ("a\n1,5\n2,25\n", "", "error: line 2 has 2 field(s), but 1 are expected"),
        ("a,b,a\n1,2,3\n", "", "error: two columns are named 'a'"),
        ("a,b\r\n1,2\r\n\r\n3\r\n5,6\r\n", "", "error: line 4 has 1 field(s), but 2 are expected"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "", "error: line 3 has 3 field(s), but 2 are expected"),
        ("a,,b\n1,2,3\n", "", "error: column 2 has values but no name"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "", "error: the quote that opens on line 3 is never closed"),
        ("id,x\na,1\nb,2\nTotal,3\n", "", "error: line 4: the row 'Total' is the sum"),
        ("\0\0\0\x01", "", "error: the file is not text"),
        ("a\n1\n", "--sheet first", "error: --sheet is given, but"),
    ]);
}

#[test]
fn a_long_file_keeps_its_order_and_line_numbers() {
    // Over 16 MiB, so that quoted line breaks meet the ends of chunks and batches.
    let (rows, padding) = (60_000, " ".repeat(300));
    let note = |row: usize| ["\"a\r\n\"\",b\"", "5'10\""][row % 2];
    let body =
        String::from_iter((0..rows).map(|row| format!("{row},{padding}1,{}\r\n", note(row))));
    let file = format!("row,one,note\r\n{body}");
    let table = crate::read_from(file.as_bytes(), &ReadOptions::default()).unwrap().table;
    let numbers = undilute::Column::Numeric((0..rows).map(|row| row as f64).collect());
    let labels = undilute::Labels::new((0..rows).map(|row| Some(["a\r\n\",b", "5'10\""][row % 2])));
    assert!(table.columns()[0] == numbers && table.columns()[2] == undilute::Column::Text(labels));
    check([(file + "oops,1,c\r\n", "", "error: line 90002: 'oops' in column 'row'")]);
}

#[test]
fn lines_may_be_longer_than_a_chunk() {
    let line =
        |prefix: &str| Vec::from_iter((0..80_000).map(|at| format!("{prefix}{at}"))).join("\t");
    let file = [line("g"), line(""), line("-")].join("\n");
    let columns = (0..80_000).map(|at| format!("g{at}: {at} -{at}"));
    check([(file, "", Vec::from_iter(columns).join(" | "))]);
}

#[test]
fn the_samples_load_and_an_absent_file_is_named() {
    let read = |name: &str| {
        read_table(format!("../../docs/data/{name}").as_ref(), &ReadOptions::default())
    };
    for (name, expected) in [("nhanes.csv", (4599, 44, 0)), ("swiss.csv", (47, 7, 0))] {
        let loaded = read(name).unwrap();
        assert_eq!((loaded.table.rows(), loaded.table.names().len(), loaded.notes.len()), expected);
    }
    assert!(
        describe(read("absent.csv")).starts_with("error: cannot read '../../docs/data/absent.csv'")
    );
}
