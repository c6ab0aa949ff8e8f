//! What can be put on a panel.

use std::ops::Range;

use super::canvas::shorten;
use super::{BoxPlot, Ink, Point};

/// Half the width of a box plot, whose neighbours are 1 away.
pub(super) const BOX_REACH: f64 = 0.3;

/// One rectangle of a heat map.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    /// Its extent along x.
    pub x: Range<f64>,
    /// Its extent along y.
    pub y: Range<f64>,
    /// What its colour stands for.
    pub value: f64,
}

#[derive(Debug, Clone)]
pub(super) enum Mark {
    Line(Vec<Point>),
    Dashes(Vec<Point>),
    Points(Vec<Point>),
    Bars(Vec<[Point; 2]>),
    /// The outline of a band.
    Band(Vec<Point>),
    Box(f64, Option<BoxPlot>),
    Cells(Vec<Cell>),
    Vertical(f64),
    Horizontal(f64),
    Label(Point, String),
}

/// Marks of one kind and colour. Whatever is not finite is left out.
///
/// ```
/// use undilute_cli::plot::{Axis, Figure, Ink, Layer, Panel};
///
/// let panel = Panel::new("Errors", Axis::categories("", ["old", "new"]), Axis::linear("error"))
///     .with(Layer::box_plot(0.0, &[3.0, 4.0, 6.0, 9.0]).ink(Ink::Series(0)))
///     .with(Layer::box_plot(1.0, &[1.0, 2.0, 2.5, 4.0]).ink(Ink::Series(1)))
///     .with(Layer::horizontal(5.0).legend("target"));
/// assert!(Figure::new([panel]).svg()?.contains("target"));
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Layer {
    pub(super) mark: Mark,
    pub(super) ink: Ink,
    pub(super) legend: Option<String>,
}

impl Layer {
    fn new(mark: Mark) -> Self {
        Self { mark, ink: Ink::Dark, legend: None }
    }

    /// A line through the points.
    pub fn line(points: impl IntoIterator<Item = Point>) -> Self {
        Self::new(Mark::Line(Vec::from_iter(points)))
    }

    /// A dashed line through the points.
    pub fn dashes(points: impl IntoIterator<Item = Point>) -> Self {
        Self::new(Mark::Dashes(Vec::from_iter(points)))
    }

    /// A marker at each point. A crowd is thinned where it is dense, so that outliers remain,
    /// and the panel says so.
    pub fn points(points: impl IntoIterator<Item = Point>) -> Self {
        Self::new(Mark::Points(Vec::from_iter(points)))
    }

    /// Error bars, each given by its two ends.
    pub fn bars(ends: impl IntoIterator<Item = [Point; 2]>) -> Self {
        Self::new(Mark::Bars(Vec::from_iter(ends)))
    }

    /// A shaded band, from each `(x, y, reach)`: it covers `y ± reach`.
    pub fn band(centres: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let centres = Vec::from_iter(centres);
        let upper = centres.iter().map(|&(x, y, reach)| (x, y + reach));
        let lower = centres.iter().rev().map(|&(x, y, reach)| (x, y - reach));
        Self::new(Mark::Band(upper.chain(lower).collect()))
    }

    /// The [`BoxPlot`] of some values, at a position on an axis of categories.
    pub fn box_plot(x: f64, values: &[f64]) -> Self {
        Self::new(Mark::Box(x, BoxPlot::of(values)))
    }

    /// Cells coloured by their values, with a key in the right margin.
    pub fn heat_map(cells: impl IntoIterator<Item = Cell>) -> Self {
        Self::new(Mark::Cells(Vec::from_iter(cells)))
    }

    /// A dashed line from the bottom of the panel to its top.
    pub fn vertical(x: f64) -> Self {
        Self::new(Mark::Vertical(x))
    }

    /// A dashed line across the panel.
    pub fn horizontal(y: f64) -> Self {
        Self::new(Mark::Horizontal(y))
    }

    /// A name in the right margin, clear of the others and joined to its point.
    pub fn label(point: Point, name: &str) -> Self {
        Self::new(Mark::Label(point, shorten(name)))
    }

    /// The layer in another colour.
    pub fn ink(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    /// The layer with an entry in the figure's legend. Layers of one name share an entry.
    pub fn legend(self, name: &str) -> Self {
        Self { legend: Some(name.to_owned()), ..self }
    }
}

impl Mark {
    /// The points that the axes must hold. NaN asks nothing of its axis.
    pub fn reach(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Dashes(points) => points.clone(),
            Self::Points(points) | Self::Band(points) => points.clone(),
            Self::Bars(ends) => ends.concat(),
            Self::Box(x, summary) => {
                let ys = summary.iter().flat_map(|it| it.whiskers.iter().chain(&it.outliers));
                ys.flat_map(|&y| [(x - BOX_REACH, y), (x + BOX_REACH, y)]).collect()
            }
            Self::Cells(cells) => cells.iter().flat_map(Cell::corners).collect(),
            Self::Vertical(x) => vec![(*x, f64::NAN)],
            Self::Horizontal(y) => vec![(f64::NAN, *y)],
            Self::Label(point, _) => vec![*point],
        }
    }
}

impl Cell {
    pub(super) fn corners(&self) -> [Point; 2] {
        [(self.x.start, self.y.start), (self.x.end, self.y.end)]
    }
}
