//! Results as SVG, and the figures that they are made of.
//!
//! [`fit()`], [`forest()`], [`screening()`] and [`deming()`] draw the library's results. For any other figure,
//! put [`Layer`]s on a [`Panel`], and panels in a [`Figure`]:
//!
//! ```
//! use undilute_cli::plot::{Axis, Figure, Ink, Layer, Panel};
//!
//! let decay = [(1.0, 8.0), (2.0, 4.0), (3.0, 2.0)];
//! let panel = Panel::new("Decay", Axis::linear("day"), Axis::log("dose"))
//!     .with(Layer::line(decay).ink(Ink::Series(0)).legend("model"))
//!     .with(Layer::points([(1.0, 7.5), (3.0, 2.2)]).legend("observed"));
//! assert!(Figure::new([panel]).svg()?.contains("observed"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod axis;
mod canvas;
mod estimates;
mod figure;
mod forest;
mod layer;
mod marks;
mod panel;
mod path;
mod posterior;
mod results;
mod spread;

pub use axis::Axis;
pub use canvas::Ink;
pub use figure::Figure;
pub use forest::forest;
pub use layer::{Cell, Layer};
pub use panel::Panel;
pub use path::{coefficient_paths, model_sizes, tuning_curve};
pub use results::{deming, fit, screening};
pub use spread::{BoxPlot, quantile};

/// A position `(x, y)`.
pub type Point = (f64, f64);
