//! Panels along a fit's path: its coefficients, its size and what it was tuned by.

use std::collections::HashSet;

use undilute::{Fit, PathPoint, Tune};

use super::axis::extent;
use super::estimates::{MOST_ROWS, PER_SD, largest, per_sd, titled_with_share};
use super::{Axis, Ink, Layer, Panel, Point};

const MOST_OTHERS: usize = 60;

/// The points of a path, from the most regularised, each at its λ or radius.
struct Track<'a> {
    axis: Axis,
    points: Vec<(f64, &'a PathPoint)>,
    chosen: Option<f64>,
}

impl<'a> Track<'a> {
    fn new(fit: &'a Fit) -> Self {
        let lambdas = || fit.path.iter().map(|point| point.level.lambda);
        let by_radius = extent(lambdas()).is_some_and(|(least, most)| least == most)
            && fit.path.iter().all(|point| point.level.radius.is_finite());
        let place = |at: &PathPoint| if by_radius { at.level.radius } else { at.level.lambda };
        let mut points = Vec::from_iter(fit.path.iter().map(|point| (place(point), point)));
        points.sort_by(|a, b| if by_radius { a.0.total_cmp(&b.0) } else { b.0.total_cmp(&a.0) });
        let axis = if by_radius {
            Axis::linear("radius of the ℓ1 ball")
        } else if lambdas().all(|lambda| lambda > 0.0) {
            Axis::log("λ").reversed()
        } else {
            Axis::linear("λ").reversed()
        };
        let axis = axis.including(points.iter().map(|point| point.0));
        Self { axis, points, chosen: fit.chosen.map(|chosen| place(&fit.path[chosen])) }
    }

    fn curve(&self, value: impl Fn(&PathPoint) -> Option<f64>) -> Vec<Point> {
        self.points.iter().filter_map(|&(x, point)| Some((x, value(point)?))).collect()
    }

    fn panel(&self, title: &str, y: Axis, layers: impl IntoIterator<Item = Layer>) -> Panel {
        let chosen = self.chosen.map(|x| Layer::vertical(x).legend("chosen"));
        Panel::new(title, self.axis.clone(), y).with_all(layers).with_all(chosen)
    }
}

/// Each coefficient along the path, for one standard deviation. The model's are named, and
/// others are grey.
///
/// ```
/// use undilute::{Options, Table};
/// use undilute_cli::plot::{Figure, coefficient_paths, model_sizes, tuning_curve};
///
/// let table = Table::from_column_major(&[1.0, 2.0, 3.0, 4.0, 1.0, 3.0, 2.0, 4.0], 4)?;
/// let fit = undilute::fit(&table, "1", &Options { lambda: vec![1.0, 0.1], ..Options::default() })?;
/// let panels = [coefficient_paths(&fit), model_sizes(&fit), tuning_curve(&fit)];
/// assert!(Figure::new(panels).columns(3).svg()?.contains("Coefficient paths"));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn coefficient_paths(fit: &Fit) -> Panel {
    let (track, named) = (Track::new(fit), largest(fit, MOST_ROWS));
    let curve = |column| track.curve(|point| Some(per_sd(fit, &point.coefficients, column)));
    let mut seen: HashSet<usize> = named.iter().copied().collect();
    let entering = track.points.iter().flat_map(|point| &point.1.coefficients.terms);
    let others = Vec::from_iter(entering.map(|term| term.0).filter(|&column| seen.insert(column)));

    let others_legend = match others.len() {
        count if count > MOST_OTHERS => format!("the first {MOST_OTHERS} of {count} other columns"),
        _ => "other columns".to_owned(),
    };
    let grey = |&column| Layer::line(curve(column)).ink(Ink::Faint).legend(&others_legend);
    let mut layers = Vec::from_iter(others.iter().take(MOST_OTHERS).map(grey));
    for (index, &column) in named.iter().enumerate() {
        let (points, ink) = (curve(column), Ink::Series(index));
        layers.extend(points.last().map(|&end| Layer::label(end, &fit.label(column)).ink(ink)));
        layers.push(Layer::line(points).ink(ink));
    }
    let title = titled_with_share("Coefficient paths", fit, named.len());
    track.panel(&title, Axis::linear(PER_SD).including([0.0]), layers)
}

/// The number of non-zero coefficients along the path, in which the elbow rule looks for a bend.
pub fn model_sizes(fit: &Fit) -> Panel {
    let track = Track::new(fit);
    let sizes = track.curve(|point| Some(point.coefficients.terms.len() as f64));
    let title = if fit.tune == Tune::Elbow { "The elbow" } else { "Model size" };
    track.panel(title, Axis::count("non-zero coefficients"), dotted_line(sizes))
}

/// The cross-validated error or the criterion along the path; without either, the [`model_sizes`].
pub fn tuning_curve(fit: &Fit) -> Panel {
    let track = Track::new(fit);
    let errors = track.curve(|point| Some(point.cv?.value));
    let criteria = track.curve(|point| point.criterion);
    if !errors.is_empty() {
        let spread = track.points.iter().filter_map(|&(x, point)| Some((x, point.cv?)));
        let band = Layer::band(spread.map(|(x, cv)| (x, cv.value, cv.standard_error)));
        let layers = [band.legend("± 1 standard error")].into_iter().chain(dotted_line(errors));
        track.panel("Cross-validation", Axis::linear("held-out deviance"), layers)
    } else if !criteria.is_empty() {
        let name = fit.tune.to_string().to_uppercase();
        track.panel("Information criterion", Axis::linear(&name), dotted_line(criteria))
    } else {
        model_sizes(fit)
    }
}

fn dotted_line(points: Vec<Point>) -> [Layer; 2] {
    [Layer::line(points.clone()).ink(Ink::Faint), Layer::points(points)]
}
