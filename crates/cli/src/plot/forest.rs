//! The table of coefficients as a forest plot, with its numbers beside it.

use anyhow::Result;
use undilute::{CoefficientTable, Fit, Penalty, TableRow};

use super::canvas::{self, Canvas, Text, shorten_to, text_width};
use super::marks::Frame;
use super::{Axis, Ink, Layer};
use crate::numbers::{p_value, probability};

/// More lines than a page holds are left out, with a remark.
const MOST_LINES: usize = 80;
const LONGEST_LABEL: usize = 48;
const LINE: f64 = 19.0;
const MARGIN: f64 = 12.0;
const INDENT: f64 = 12.0;
const GAP: f64 = 16.0;
const PLOT_WIDTH: f64 = 280.0;
/// How far under its estimate a naive one is drawn, in lines.
const NAIVE_DROP: f64 = 0.27;

/// One line of the figure: a term's heading, a reference level, or an effect.
#[derive(Default)]
struct Line {
    label: String,
    is_level: bool,
    counts: String,
    effect: Option<f64>,
    interval: Option<[f64; 2]>,
    naive: Option<f64>,
    numbers: String,
    evidence: String,
}

/// The effects in a fit's table, for the steps that it reports, in black and white for print.
///
/// ```
/// use undilute::{Options, Penalty, Table};
///
/// let table = Table::new([("dose", vec![1.0, 2.0, 4.0].into()), ("y", vec![1.0, 3.0, 4.0].into())])?;
/// let fit = Options::new().penalty(Penalty::None).fit(&table, "y")?;
/// assert!(undilute_cli::plot::forest(&fit)?.contains("Difference (95% CI)"));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn forest(fit: &Fit) -> Result<String> {
    let table = fit.table();
    let mut lines = lines(&table);
    let remark = remark(fit, &lines);
    lines.truncate(MOST_LINES);
    let heading = heading(&table, &lines, fit.posterior.is_some());

    let width = |text: fn(&Line) -> &str| match lines.iter().all(|line| text(line).is_empty()) {
        true => 0.0,
        false => lines.iter().chain([&heading]).map(text).map(text_width).fold(0.0, f64::max) + GAP,
    };
    let counts = MARGIN + INDENT + width(|line| &line.label);
    let left = counts + width(|line| &line.counts);
    let numbers = left + PLOT_WIDTH + GAP;
    let evidence = numbers + width(|line| &line.numbers);
    let end = evidence + width(|line| &line.evidence);
    let top = MARGIN + LINE + 4.0;
    let bottom = top + LINE * lines.len().max(1) as f64;

    let (axis, layers) = marks(&table, &lines);
    let rows = Axis::categories("", lines.iter().map(|_| "")).reversed();
    let places = [MARGIN, counts, numbers, evidence];
    canvas::svg((end + MARGIN, bottom + 64.0), |canvas| {
        write(canvas, &heading, places, MARGIN + LINE / 2.0, Text::Title)?;
        canvas.line(&[(MARGIN, top - 2.0), (end, top - 2.0)], Ink::Dark.colour(), 0.75)?;
        for (place, line) in lines.iter().enumerate() {
            write(canvas, line, places, top + LINE * (place as f64 + 0.5), Text::Starting)?;
        }
        let reach = layers.iter().flat_map(|layer| layer.mark.reach());
        let (x, y) = (axis.holding(reach.map(|point| point.0)), rows.holding([].into_iter()));
        let frame = Frame { canvas, x, y, left, right: left + PLOT_WIDTH, top, bottom };
        draw_scale(&frame, &axis.label)?;
        frame.draw(&layers)?;
        canvas.text(&remark, (MARGIN, bottom + 52.0), Text::Starting)
    })
}

fn lines(table: &CoefficientTable) -> Vec<Line> {
    let mut lines = Vec::new();
    for rows in table.effects().chunk_by(|a, b| a.term == b.term) {
        let first = &rows[0];
        if first.level.is_none() {
            lines.extend(rows.iter().map(|row| effect(table, row)));
            continue;
        }
        let joint = rows.iter().find_map(|row| row.joint_p_value.map(p_value));
        let chance = rows.iter().find_map(|row| row.probability.map(probability));
        let evidence = joint.or(chance).unwrap_or_default();
        let label = shorten_to(&first.term, LONGEST_LABEL);
        let has_effects = rows.iter().any(|row| row.step.is_some());
        let numbers = if has_effects { "" } else { "a curve" }.to_owned();
        lines.push(Line { label, evidence, numbers, ..Line::default() });
        lines.extend(rows.iter().filter(|_| has_effects).map(|row| effect(table, row)));
    }
    lines
}

fn effect(table: &CoefficientTable, row: &TableRow) -> Line {
    let (null, interval) = (f64::from(table.ratio.is_some()), row.effect_interval);
    let name = shorten_to(row.level.as_ref().unwrap_or(&row.name), LONGEST_LABEL);
    let chance = row.probability.filter(|_| row.level.is_none()).map(probability);
    Line {
        label: match row.step.filter(|&step| step != 1.0) {
            Some(step) => format!("{name}, per {}", crate::numbers::step(step)),
            None => name,
        },
        is_level: row.level.is_some(),
        counts: crate::numbers::counts(row).unwrap_or_default(),
        effect: if row.reference { Some(null) } else { row.effect },
        interval,
        naive: row.naive_effect,
        numbers: match row.effect {
            Some(value) => in_print(value, interval, null),
            None => if row.reference { "reference" } else { "out of range" }.to_owned(),
        },
        evidence: row.p_value.map(p_value).or(chance).unwrap_or_default(),
    }
}

/// Two decimals, or as many as it takes to show the width of the interval.
fn in_print(value: f64, interval: Option<[f64; 2]>, null: f64) -> String {
    let width = interval.map_or((value - null).abs(), |[low, high]| high - low);
    // A ratio is never rounded to zero.
    let width = if null == 1.0 { width.min(interval.map_or(value, |ends| ends[0])) } else { width };
    let places = if width > 0.0 { (-width.log10()).ceil().clamp(2.0, 12.0) as usize } else { 2 };
    let show = |value: f64| match value.abs() {
        ..1e6 => format!("{value:.places$}").replace('-', "−"),
        _ => format!("{value:.2e}"),
    };
    match interval {
        Some([low, high]) => format!("{} ({} to {})", show(value), show(low), show(high)),
        None => show(value),
    }
}

fn scale_name(table: &CoefficientTable) -> String {
    let name = table.ratio.unwrap_or("difference");
    name[..1].to_uppercase() + &name[1..]
}

fn heading(table: &CoefficientTable, lines: &[Line], is_posterior: bool) -> Line {
    let (interval, evidence) =
        if is_posterior { (" (95% CrI)", "Probability") } else { (" (95% CI)", "P") };
    let has = |test: fn(&Line) -> bool, text| if lines.iter().any(test) { text } else { "" };
    let has_events = table.rows.iter().any(|row| row.events.is_some());
    Line {
        label: "Predictor".to_owned(),
        counts: has(|line| !line.counts.is_empty(), if has_events { "Events / n" } else { "n" })
            .to_owned(),
        numbers: scale_name(table) + has(|line| line.interval.is_some(), interval),
        evidence: has(|line| !line.evidence.is_empty(), evidence).to_owned(),
        ..Line::default()
    }
}

fn remark(fit: &Fit, lines: &[Line]) -> String {
    let mut remarks = Vec::new();
    if lines.is_empty() {
        remarks.push("No predictor was selected.".to_owned());
    } else if fit.penalty != Penalty::None && !fit.refitted {
        remarks.push("The penalty shrinks these estimates.".to_owned());
    }
    if lines.iter().any(|line| line.naive.is_some()) {
        remarks.push("Black: corrected for measurement error. Grey: uncorrected.".to_owned());
    }
    if let more @ 1.. = lines.len().saturating_sub(MOST_LINES) {
        remarks.push(format!("{more} more lines are not shown."));
    }
    remarks.join(" ")
}

fn marks(table: &CoefficientTable, lines: &[Line]) -> (Axis, [Layer; 4]) {
    let rows = || (0..).map(f64::from).zip(lines);
    let (axis, null) = match table.ratio {
        Some(_) => (Axis::log(&format!("{} (log scale)", scale_name(table))), 1.0),
        None => (Axis::linear(&scale_name(table)), 0.0),
    };
    let naive = rows().filter_map(|(y, line)| Some((line.naive?, y + NAIVE_DROP)));
    let layers = [
        Layer::vertical(null).ink(Ink::Faint),
        Layer::points(naive).ink(Ink::Faint),
        Layer::bars(rows().filter_map(|(y, line)| Some(line.interval?.map(|end| (end, y))))),
        Layer::points(rows().filter_map(|(y, line)| Some((line.effect?, y)))),
    ];
    (axis, layers)
}

fn write(canvas: &Canvas, line: &Line, mut places: [f64; 4], y: f64, kind: Text) -> Result<()> {
    places[0] += if line.is_level { INDENT } else { 0.0 };
    let texts = [&line.label, &line.counts, &line.numbers, &line.evidence];
    let mut cells = texts.into_iter().zip(places).filter(|cell| !cell.0.is_empty());
    cells.try_for_each(|(text, x)| canvas.text(text, (x, y), kind))
}

fn draw_scale(frame: &Frame, name: &str) -> Result<()> {
    let (&Frame { canvas, left, right, bottom, .. }, ink) = (frame, Ink::Dark.colour());
    for (share, label) in frame.x.ticks() {
        let x = frame.across(share);
        canvas.line(&[(x, bottom), (x, bottom + 4.0)], ink, 0.75)?;
        canvas.text(&label, (x, bottom + 14.0), Text::Centred)?;
    }
    canvas.line(&[(left, bottom), (right, bottom)], ink, 0.75)?;
    canvas.text(name, (left.midpoint(right), bottom + 31.0), Text::Centred)
}
