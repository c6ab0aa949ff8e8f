//! Panels in a grid, above one legend.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, Canvas, Text, text_width};
use super::layer::Mark;
use super::{Layer, Panel, Point};

const PANEL: Point = (460.0, 310.0);
const LONE_PANEL: Point = (640.0, 400.0);
const LEGEND_ROW: f64 = 20.0;
const KEY_WIDTH: f64 = 20.0;

/// Panels in rows, above the legend of all their layers. If one row must be short, it is the
/// first, and its panels are wider.
#[derive(Debug, Clone)]
pub struct Figure {
    panels: Vec<Panel>,
    columns: usize,
}

impl Figure {
    /// A figure with two panels to a row.
    pub fn new(panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { panels: Vec::from_iter(panels), columns: 2 }
    }

    /// The figure with this many panels to a row.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    /// The figure as an SVG document with a white background.
    pub fn svg(&self) -> Result<String> {
        let columns = self.columns.min(self.panels.len()).max(1);
        let (panel_width, usual_height) = if columns == 1 { LONE_PANEL } else { PANEL };
        let (width, mut height, mut places) = (columns as f64 * panel_width, 0.0, Vec::new());
        for row in self.panels.rchunks(columns).rev() {
            let row_height = row.iter().map(Panel::least_height).fold(usual_height, f64::max);
            let size = (width / row.len() as f64, row_height);
            places.extend((0..row.len()).map(|k| ((k as f64 * size.0, height), size)));
            height += row_height;
        }
        let legend = self.legend(width, height + LEGEND_ROW / 2.0);
        let height = legend.last().map_or(height, |entry| entry.at.1 + LEGEND_ROW);
        canvas::svg((width, height), |canvas| {
            for (panel, (at, size)) in self.panels.iter().zip(places) {
                panel.draw(canvas, at, size)?;
            }
            legend.iter().try_for_each(|entry| entry.draw(canvas))
        })
    }

    /// One entry for each name, in lines that fill the width.
    fn legend(&self, width: f64, top: f64) -> Vec<Entry<'_>> {
        const INDENT: f64 = 54.0;
        let (mut entries, mut at) = (Vec::<Entry>::new(), (INDENT, top));
        for layer in self.panels.iter().flat_map(|panel| &panel.layers) {
            let Some(name) = &layer.legend else { continue };
            if entries.iter().all(|entry| entry.name != name) {
                let room = KEY_WIDTH + text_width(name) + 20.0;
                if at.0 > INDENT && at.0 + room > width {
                    at = (INDENT, at.1 + LEGEND_ROW);
                }
                entries.push(Entry { name, layer, at });
                at.0 += room;
            }
        }
        entries
    }
}

struct Entry<'a> {
    name: &'a str,
    layer: &'a Layer,
    at: Point,
}

impl Entry<'_> {
    fn draw(&self, canvas: &Canvas) -> Result<()> {
        let ((x, y), ink) = (self.at, self.layer.ink);
        let (end, colour) = (x + KEY_WIDTH, ink.colour());
        match self.layer.mark {
            Mark::Points(_) => canvas.marker((x.midpoint(end), y), 3.5, ink),
            Mark::Band(_) | Mark::Box(..) => {
                canvas.rectangle((x, y - 5.0), (end, y + 5.0), colour.mix(0.3))
            }
            Mark::Dashes(_) | Mark::Vertical(_) | Mark::Horizontal(_) => {
                canvas.dashes(&[(x, y), (end, y)], colour)
            }
            _ => canvas.line(&[(x, y), (end, y)], colour, 1.75),
        }?;
        canvas.text(self.name, (end + 6.0, y), Text::Starting)
    }
}
