//! Shapes and text at pixel positions, written as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Point;

/// Plotters has whole-number coordinates, so it draws this much larger to keep curves smooth.
const ZOOM: f64 = 4.0;
const FONT: &str = "Helvetica, Arial, sans-serif";
const FONT_SIZE: f64 = 11.5;
/// Plotters divides a font's size by this.
const FONT_SHRINKAGE: f64 = 1.24;
const LONGEST_NAME: usize = 24;
pub(super) const LINE_HEIGHT: f64 = 14.0;
pub(super) const GRID: RGBColor = RGBColor(232, 232, 232);

/// Okabe and Ito's palette, which colour-blind readers can tell apart, less its faint yellow.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    BLACK,
];

/// The colour of a layer, and the shape of its points.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    /// One of seven colours that colour-blind readers can tell apart, with one of four shapes.
    Series(usize),
    /// Near black, for references.
    Dark,
    /// Grey, for the background.
    Faint,
}

impl Ink {
    pub(super) fn colour(self) -> RGBColor {
        match self {
            Self::Series(index) => PALETTE[index % PALETTE.len()],
            Self::Dark => RGBColor(50, 50, 50),
            Self::Faint => RGBColor(175, 175, 175),
        }
    }
}

/// How a text stands to its position.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Text {
    Starting,
    Centred,
    Ending,
    Upward,
    Title,
}

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// The SVG of what `draw` puts on a white canvas of this size.
pub(super) fn svg(size: Point, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let (mut svg, (width, height)) = (String::new(), zoomed(size));
    {
        let area = SVGBackend::with_string(&mut svg, (width as u32, height as u32));
        let canvas = Canvas(area.into_drawing_area());
        canvas.0.fill(&WHITE)?;
        draw(&canvas)?;
        canvas.0.present()?;
    }
    let shown = format!(r#"width="{:.0}" height="{:.0}" stroke-linejoin="round""#, size.0, size.1);
    let svg = svg.replacen(&format!(r#"width="{width}" height="{height}""#), &shown, 1);
    // Quotes in text are escaped, so this can match only the attribute, whose default it is.
    Ok(svg.replace(r#" opacity="1""#, ""))
}

fn zoomed((x, y): Point) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

impl Canvas<'_> {
    pub fn line(&self, points: &[Point], colour: RGBColor, width: f64) -> Result<()> {
        let mut points = Vec::from_iter(points.iter().copied().map(zoomed));
        points.dedup();
        let style = colour.stroke_width((width * ZOOM) as u32);
        Ok(self.0.draw(&PathElement::new(points, style))?)
    }

    pub fn dashes(&self, points: &[Point], colour: RGBColor) -> Result<()> {
        let (points, unit) = (Vec::from_iter(points.iter().copied().map(zoomed)), ZOOM as u32);
        let style = colour.stroke_width(unit);
        let dashes = plotters::element::DashedPathElement::new(points, 7 * unit, 5 * unit, style);
        Ok(self.0.draw(&dashes)?)
    }

    pub fn polygon(&self, corners: &[Point], colour: impl Color) -> Result<()> {
        let corners = Vec::from_iter(corners.iter().copied().map(zoomed));
        Ok(self.0.draw(&Polygon::new(corners, colour.filled()))?)
    }

    pub fn rectangle(&self, a: Point, b: Point, colour: impl Color) -> Result<()> {
        self.polygon(&[a, (a.0, b.1), b, (b.0, a.1)], colour)
    }

    pub fn marker(&self, (x, y): Point, radius: f64, ink: Ink) -> Result<()> {
        let (colour, r, tip) = (ink.colour(), radius, 1.3 * radius);
        match if let Ink::Series(index) = ink { index % 4 } else { 0 } {
            1 => self.rectangle((x - r, y - r), (x + r, y + r), colour),
            2 => self.polygon(&[(x - tip, y + r), (x, y - tip), (x + tip, y + r)], colour),
            3 => self.polygon(&[(x - tip, y), (x, y - tip), (x + tip, y), (x, y + tip)], colour),
            _ => Ok(self.0.draw(&Circle::new(zoomed((x, y)), r * ZOOM, colour.filled()))?),
        }
    }

    pub fn text(&self, text: &str, at: Point, kind: Text) -> Result<()> {
        let font = (FONT, FONT_SIZE * FONT_SHRINKAGE * ZOOM).into_font();
        let (font, anchor) = match kind {
            Text::Starting => (font, HPos::Left),
            Text::Centred => (font, HPos::Center),
            Text::Ending => (font, HPos::Right),
            Text::Upward => (font.transform(FontTransform::Rotate270), HPos::Center),
            Text::Title => (font.style(FontStyle::Bold), HPos::Left),
        };
        let style = font.color(&Ink::Dark.colour()).pos(Pos::new(anchor, VPos::Center));
        Ok(self.0.draw_text(&printable(text), &style, zoomed(at))?)
    }
}

/// XML has no way to write most control characters, so they appear as escapes.
fn printable(text: &str) -> String {
    let is_unwritable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let write = |c: char| if is_unwritable(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(write).collect()
}

/// A name that fits in a margin. It loses its middle, since related names differ at either end.
pub(super) fn shorten(name: &str) -> String {
    shorten_to(name, LONGEST_NAME)
}

pub(super) fn shorten_to(name: &str, longest: usize) -> String {
    let letters = Vec::from_iter(printable(name).chars());
    if letters.len() <= longest {
        return String::from_iter(letters);
    }
    let (start, end) = (&letters[..longest / 2], &letters[letters.len() - longest / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

/// A generous guess at the width of a text, whose font the viewer picks.
pub(super) fn text_width(text: &str) -> f64 {
    let ems = |c: char| if c >= '\u{2e80}' { 1.0 } else { 0.6 };
    FONT_SIZE * text.chars().map(ems).sum::<f64>()
}
