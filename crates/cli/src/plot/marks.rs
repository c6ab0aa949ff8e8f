//! Drawing layers inside a panel's frame, and their keys beside it.

use std::collections::HashSet;

use anyhow::Result;
use plotters::style::colors::colormaps::ViridisRGB;
use plotters::style::{Color, RGBColor};

use super::axis::{Scale, extent, label};
use super::canvas::{Canvas, LINE_HEIGHT, Text, text_width};
use super::layer::{BOX_REACH, Mark};
use super::{BoxPlot, Cell, Ink, Layer, Point};

const MOST_MARKERS: usize = 1500;
/// The room between the frame and a text in the right margin.
const GUTTER: f64 = 24.0;

/// The rectangle in which data are drawn, in pixels, with the scales along it.
pub(super) struct Frame<'a, 'svg> {
    pub canvas: &'a Canvas<'svg>,
    pub x: Scale<'a>,
    pub y: Scale<'a>,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

/// The room that a mark needs to the right of the frame.
pub(super) fn right_margin(mark: &Mark) -> f64 {
    match mark {
        Mark::Label(_, name) => GUTTER + text_width(name),
        Mark::Cells(_) => GUTTER + text_width("-1.00e-10"),
        _ => 0.0,
    }
}

impl Frame<'_, '_> {
    pub fn across(&self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    pub fn up(&self, share: f64) -> f64 {
        self.bottom + share * (self.top - self.bottom)
    }

    fn pixel(&self, (x, y): Point) -> Option<Point> {
        Some((self.across(self.x.share(x)?), self.up(self.y.share(y)?)))
    }

    fn pixels(&self, points: &[Point]) -> Vec<Point> {
        points.iter().filter_map(|&point| self.pixel(point)).collect()
    }

    pub fn draw(&self, layers: &[Layer]) -> Result<()> {
        layers.iter().try_for_each(|layer| self.mark(&layer.mark, layer.ink))?;
        self.remark_on_thinning(layers)?;
        self.labels(layers)
    }

    fn remark_on_thinning(&self, layers: &[Layer]) -> Result<()> {
        let (mut drawn, mut all) = (0, 0);
        for layer in layers {
            if let Mark::Points(points) = &layer.mark {
                let pixels = self.pixels(points);
                (all, drawn) = (all + pixels.len(), drawn + thinned(pixels).len());
            }
        }
        if drawn == all {
            return Ok(());
        }
        let remark = format!("thinned where dense: {drawn} of {all} points");
        self.canvas.text(&remark, (self.right, self.top - 6.0), Text::Ending)
    }

    fn mark(&self, mark: &Mark, ink: Ink) -> Result<()> {
        let (canvas, colour) = (self.canvas, ink.colour());
        let width = if ink == Ink::Faint { 0.75 } else { 1.75 };
        match mark {
            Mark::Line(points) => canvas.line(&self.pixels(points), colour, width),
            Mark::Dashes(points) => canvas.dashes(&self.pixels(points), colour),
            Mark::Points(points) => {
                let radius = if points.len() > 40 { 2.0 } else { 3.5 };
                let shown = thinned(self.pixels(points));
                shown.into_iter().try_for_each(|pixel| canvas.marker(pixel, radius, ink))
            }
            Mark::Bars(bars) => {
                bars.iter().try_for_each(|ends| canvas.line(&self.pixels(ends), colour, width))
            }
            Mark::Band(outline) => canvas.polygon(&self.pixels(outline), colour.mix(0.2)),
            Mark::Box(x, summary) => summary.iter().try_for_each(|it| self.box_plot(*x, it, ink)),
            Mark::Cells(cells) => self.heat_map(cells),
            Mark::Vertical(x) => self.x.share(*x).map_or(Ok(()), |share| {
                let x = self.across(share);
                canvas.dashes(&[(x, self.bottom), (x, self.top)], colour)
            }),
            Mark::Horizontal(y) => self.y.share(*y).map_or(Ok(()), |share| {
                let y = self.up(share);
                canvas.dashes(&[(self.left, y), (self.right, y)], colour)
            }),
            Mark::Label(..) => Ok(()),
        }
    }

    fn box_plot(&self, x: f64, summary: &BoxPlot, ink: Ink) -> Result<()> {
        let (left, right) = (x - BOX_REACH, x + BOX_REACH);
        let ([low, median, high], [least, most]) = (summary.quartiles, summary.whiskers);
        let outline = vec![(left, low), (left, high), (right, high), (right, low), (left, low)];
        let whiskers = [[(x, least), (x, low)], [(x, high), (x, most)]];
        self.mark(&Mark::Band(outline.clone()), ink)?;
        self.mark(&Mark::Line(outline), ink)?;
        self.mark(&Mark::Bars(whiskers.into()), ink)?;
        self.mark(&Mark::Line(vec![(left, median), (right, median)]), Ink::Dark)?;
        let mut outliers = summary.outliers.iter().filter_map(|&y| self.pixel((x, y)));
        outliers.try_for_each(|pixel| self.canvas.marker(pixel, 2.0, ink))
    }

    fn heat_map(&self, cells: &[Cell]) -> Result<()> {
        const KEY_STEPS: u32 = 20;
        let Some((low, high)) = extent(cells.iter().map(|cell| cell.value)) else { return Ok(()) };
        let range = (high - low).max(f64::MIN_POSITIVE);
        for cell in cells.iter().filter(|cell| cell.value.is_finite()) {
            if let [a, b] = self.pixels(&cell.corners())[..] {
                self.tile(a, b, (cell.value - low) / range)?;
            }
        }
        for step in 0..KEY_STEPS {
            let [from, to] = [step, step + 1].map(|edge| f64::from(edge) / f64::from(KEY_STEPS));
            let (a, b) = ((self.right + 8.0, self.up(from)), (self.right + 19.0, self.up(to)));
            self.tile(a, b, from.midpoint(to))?;
        }
        let step = if high > low { range / 10.0 } else { high.abs() };
        [0.0, 0.5, 1.0].into_iter().try_for_each(|share| {
            let at = (self.right + GUTTER, self.up(share));
            self.canvas.text(&label(low + share * (high - low), step), at, Text::Starting)
        })
    }

    /// Tiles overlap a little, or viewers would show seams between them.
    fn tile(&self, a: Point, b: Point, share: f64) -> Result<()> {
        let colour: RGBColor =
            ViridisRGB::get_color(if share > 0.0 { share.min(1.0) } else { 0.0 });
        let top_left = (a.0.min(b.0) - 0.5, a.1.min(b.1) - 0.5);
        self.canvas.rectangle(top_left, (a.0.max(b.0) + 0.5, a.1.max(b.1) + 0.5), colour)
    }

    /// Writes each label as near to the height of its point as its neighbours allow.
    fn labels(&self, layers: &[Layer]) -> Result<()> {
        let mut labels = Vec::from_iter(layers.iter().filter_map(|layer| match &layer.mark {
            Mark::Label(point, name) => Some((self.pixel(*point)?, name, layer.ink)),
            _ => None,
        }));
        labels.sort_by(|a, b| a.0.1.total_cmp(&b.0.1));
        let mut highest = self.top;
        for (index, &(pixel, name, ink)) in labels.iter().enumerate() {
            let lowest = self.bottom - LINE_HEIGHT * (labels.len() - 1 - index) as f64;
            let y = pixel.1.min(lowest).max(highest);
            let leader = [pixel, (self.right, pixel.1), (self.right + GUTTER - 4.0, y)];
            self.canvas.line(&leader, ink.colour(), 0.5)?;
            self.canvas.text(name, (self.right + GUTTER, y), Text::Starting)?;
            highest = y + LINE_HEIGHT;
        }
        Ok(())
    }
}

/// Keeps one point in each square of the finest grid that leaves few enough.
fn thinned(mut pixels: Vec<Point>) -> Vec<Point> {
    let mut side = 0.5;
    while pixels.len() > MOST_MARKERS {
        let mut taken = HashSet::new();
        pixels.retain(|(x, y)| taken.insert(((x / side) as i32, (y / side) as i32)));
        side *= 2.0;
    }
    pixels
}
