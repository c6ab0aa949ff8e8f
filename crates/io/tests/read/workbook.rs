//! A workbook reads as its user sees it in Excel.

use std::io::{Cursor, Write};

use undilute_io::Needed;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{check, check_with, options};

/// Styles 1, 2 and 3 are a date, a time of day and a duration.
const STYLES: &str = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>
    <xf numFmtId="20"/><xf numFmtId="46"/></cellXfs></styleSheet>"#;
const RECALCULATE: &str = r#"<calcPr fullCalcOnLoad="1"/>"#;

/// A workbook with some settings, and each sheet's attributes and XML.
fn workbook(settings: &str, sheets: &[(&str, String)]) -> Vec<u8> {
    let schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{schema}/{kind}" Target="{target}"/>"#)
    };
    let (mut parts, mut listed, mut links) = (Vec::new(), String::new(), String::new());
    for (at, (attributes, xml)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet {attributes} sheetId="{at}" r:id="r{at}"/>"#);
        links += &link(at, "worksheet", &format!("worksheets/{at}.xml"));
        parts.push((format!("xl/worksheets/{at}.xml"), format!("<worksheet>{xml}</worksheet>")));
    }
    let index =
        format!(r#"<workbook xmlns:r="{schema}">{settings}<sheets>{listed}</sheets></workbook>"#);
    let related = |links: &str| format!("<Relationships>{links}</Relationships>");
    parts.extend([
        ("_rels/.rels".into(), related(&link(0, "officeDocument", "xl/workbook.xml"))),
        ("xl/workbook.xml".into(), index),
        ("xl/_rels/workbook.xml.rels".into(), related(&links)),
        ("xl/styles.xml".into(), STYLES.into()),
    ]);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Rows parted by `|`, of cells parted by spaces: `_` is empty, `=` a formula with any stored
/// result after it, `5@1` a number in a style, and `@…` an ISO date.
fn sheet(rows: &str) -> String {
    let cell = |cell: &str| match (cell.split_at(1), cell.split_once('@')) {
        (("_", _), _) => "<c/>".to_owned(),
        (("=", result), _) => format!("<c><f>A1</f><v>{result}</v></c>"),
        (("#", _), _) => format!(r#"<c t="e"><v>{cell}</v></c>"#),
        (("@", date), _) => format!(r#"<c t="d"><v>{date}</v></c>"#),
        (_, Some((number, style))) => format!(r#"<c s="{style}"><v>{number}</v></c>"#),
        _ if cell.parse::<f64>().is_ok() => format!("<c><v>{cell}</v></c>"),
        _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    let row =
        |row: &str| format!("<row>{}</row>", String::from_iter(row.split_whitespace().map(cell)));
    format!("<sheetData>{}</sheetData>", String::from_iter(rows.split('|').map(row)))
}

fn single(settings: &str, xml: String) -> Vec<u8> {
    workbook(settings, &[(r#"name="R&amp;D""#, xml)])
}

fn merged(rows: &str, ranges: &str) -> Vec<u8> {
    let ranges = ranges.split(' ').map(|range| format!(r#"<mergeCell ref="{range}"/>"#));
    single("", format!("{}<mergeCells>{}</mergeCells>", sheet(rows), String::from_iter(ranges)))
}

#[test]
fn dates_are_the_same_days_however_they_are_stored() {
    // 1 January 2020 is day 43831.
    let days = "on: 43831 43831.75 | at: 0.25 0.5 | for: 1.5 2\nread dates and times in days";
    let from_1900 = sheet("on at for | 43831@1 0.25@2 1.5@3 | 43831.75@1 0.5@2 2@3");
    let from_1904 = sheet("on at for | 42369@1 0.25@2 1.5@3 | 42369.75@1 0.5@2 2@3");
    let iso = sheet("on at for | @2020-01-01 @06:00:00 1.5 | @2020-01-01T18:00:00Z @12:00:00 2");
    check([
        (single("", from_1900.clone()), "", days),
        (single("", from_1900), "--decimal comma", days),
        (single(r#"<workbookPr date1904="1"/>"#, from_1904), "", days),
        (single("", iso), "", days),
    ]);
}

#[test]
fn formulas_need_their_results() {
    let refused = "error: line 3: column 'f' has a formula that was never calculated";
    check([
        (single(RECALCULATE, sheet("x f | 1 5 | 2 =0")), "", refused),
        (single("", sheet("x f | 1 5 | 2 =")), "", refused),
        (single("", sheet("x f | 1 a | 2 =")), "--text f", refused),
        (single(RECALCULATE, sheet("x f | =1 5 | =2 =0")), "", refused),
        (single(RECALCULATE, sheet("x f | 1 =5 | 2 =0")), "", "x: 1 2 | f: 5 0"),
        (single("", sheet("x f | 1 =0 | 2 =0")), "", "x: 1 2 | f: 0 0"),
    ]);
    let mut unused = options("");
    unused.needed = Needed::Only(vec!["x".into()]);
    check_with(single("", sheet("x f | 1 5 | 2 =")), &unused, "x: 1 2 | f: 5 NaN");
}

#[test]
fn a_failed_formula_is_not_a_label() {
    let file = || single("", sheet("x site | 1 a | #N/A b | 3 #REF!"));
    check([
        (file(), "", "error: line 4: '#REF!' in column 'site' is a formula that failed"),
        (file(), "--na #REF!", "x: 1 NaN 3 | site: 'a' 'b' _"),
        ("x,y\n1,#NAME?\n2,#NAME?\n".into(), "", "error: line 2: '#NAME?' in column 'y'"),
    ]);
}

#[test]
fn a_merged_value_belongs_to_each_cell_that_it_covers() {
    let titled = "x: 1 2 | y: 3 4 | z: 5 6\nskipped the title";
    check([
        (
            merged("x g | 1 a | 2 | 3 b | 4 old", "B2:B3 B4:B5"),
            "",
            "x: 1 2 3 4 | g: 'a' 'a' 'b' 'b'",
        ),
        (merged("x y z | 1 7 | 2 | 3 4 5", "B2:C3"), "", "x: 1 2 3 | y: 7 7 4 | z: 7 7 5"),
        (merged("x y | 1 2 | | 3 4", "A2:A3 B2:B3"), "", "x: 1 3 | y: 2 4"),
        (merged("x y | 1 2 | 3", "B2:XFD1048576"), "", "x: 1 3 | y: 2 2"),
        (merged("Study | | x y z | 1 3 5 | 2 4 6", "A1:C2"), "", titled),
        (merged("x 2020 | _ y z | 1 3 5 | 2 4 6", "A1:A2 B1:C1"), "", titled),
    ]);
}

#[test]
fn what_is_hidden_is_passed_over_or_noted() {
    let sheets =
        [(r#"name="old" state="hidden""#, sheet("x | 1")), (r#"name="new""#, sheet("x | 2"))];
    let rows = sheet("x hidden | 1 2 | 3 4").replace("<row><c><v>3", r#"<row hidden="1"><c><v>3"#);
    let filtered = format!(r#"<cols><col min="2" max="2" hidden="true"/></cols>{rows}"#);
    check([
        (workbook("", &sheets), "", "x: 2\nread the sheet 'new'"),
        (workbook("", &sheets), "--sheet old", "x: 1"),
        (single("", filtered), "", "x: 1 3 | hidden: 2 4\nread the 1 row(s)\nread the 1 column(s)"),
    ]);
}

#[test]
fn the_rules_for_text_apply() {
    check([
        (single("", sheet("x q | 1 1,2 | 2 3")), "", "error: line 2: '1,2' in column 'q' may be"),
        (single("", sheet("x y | Age? Why? | 1 2 | 3 4")), "--data-line 3", "x: 1 3 | y: 2 4"),
        (single("", sheet("x | 1 | | 2 | _")), "--keep-blank-rows", "x: 1 NaN 2"),
    ]);
}
