//! One pair of axes, with its title and its layers.

use anyhow::Result;

use super::canvas::{Canvas, GRID, LINE_HEIGHT, Text, text_width};
use super::layer::Mark;
use super::marks::{Frame, right_margin};
use super::{Axis, Ink, Layer, Point};

const ABOVE_FRAME: f64 = 36.0;
const BELOW_FRAME: f64 = 48.0;

/// A pair of axes, on which layers are drawn in the order that they were added.
#[derive(Debug, Clone)]
pub struct Panel {
    title: String,
    x: Axis,
    y: Axis,
    row_height: f64,
    pub(super) layers: Vec<Layer>,
}

impl Panel {
    /// An empty panel.
    pub fn new(title: &str, x: Axis, y: Axis) -> Self {
        Self { title: title.to_owned(), x, y, row_height: LINE_HEIGHT, layers: Vec::new() }
    }

    /// The panel with one more layer.
    pub fn with(self, layer: Layer) -> Self {
        self.with_all([layer])
    }

    /// The panel with more layers.
    pub fn with_all(mut self, layers: impl IntoIterator<Item = Layer>) -> Self {
        self.layers.extend(layers);
        self
    }

    /// The panel under another title.
    pub fn titled(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    /// The panel with this many pixels, at least, for each category on its y axis.
    pub fn row_height(self, pixels: u16) -> Self {
        Self { row_height: pixels.into(), ..self }
    }

    /// The height at which every category on the y axis, and every label, has a line of its own.
    pub(super) fn least_height(&self) -> f64 {
        let labels = self.layers.iter().filter(|layer| matches!(layer.mark, Mark::Label(..)));
        let rows = self.row_height * self.y.category_count() as f64;
        ABOVE_FRAME + rows.max(LINE_HEIGHT * labels.count() as f64) + BELOW_FRAME
    }

    pub(super) fn draw(&self, canvas: &Canvas, at: Point, size: Point) -> Result<()> {
        let reach = Vec::from_iter(self.layers.iter().flat_map(|layer| layer.mark.reach()));
        let x = self.x.holding(reach.iter().map(|point| point.0));
        let y = self.y.holding(reach.iter().map(|point| point.1));
        let ticks = y.ticks().iter().map(|tick| text_width(&tick.1)).fold(20.0, f64::max);
        let margin = self.layers.iter().map(|layer| right_margin(&layer.mark)).fold(12.0, f64::max);
        let (left, right) = (at.0 + 34.0 + ticks, at.0 + size.0 - margin - 6.0);
        let (top, bottom) = (at.1 + ABOVE_FRAME, at.1 + size.1 - BELOW_FRAME);
        let frame = Frame { canvas, x, y, left, right, top, bottom };

        canvas.text(&self.title, (at.0 + 10.0, at.1 + 18.0), Text::Title)?;
        canvas.text(&self.x.label, (left.midpoint(right), bottom + 32.0), Text::Centred)?;
        canvas.text(&self.y.label, (at.0 + 16.0, top.midpoint(bottom)), Text::Upward)?;
        draw_grid(&frame)?;
        frame.draw(&self.layers)
    }
}

fn draw_grid(frame: &Frame) -> Result<()> {
    let &Frame { canvas, left, right, top, bottom, .. } = frame;
    for (share, label) in frame.x.ticks() {
        let x = frame.across(share);
        canvas.line(&[(x, top), (x, bottom)], GRID, 0.75)?;
        canvas.text(&label, (x, bottom + 13.0), Text::Centred)?;
    }
    for (share, label) in frame.y.ticks() {
        let y = frame.up(share);
        canvas.line(&[(left, y), (right, y)], GRID, 0.75)?;
        canvas.text(&label, (left - 6.0, y), Text::Ending)?;
    }
    canvas.line(&[(left, top), (left, bottom), (right, bottom)], Ink::Dark.colour(), 0.75)
}
