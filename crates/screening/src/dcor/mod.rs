//! Distance correlation in O(n log n) time and O(n) memory.
//!
//! With `aᵢⱼ` and `bᵢⱼ` the distances between rows in the two variables, distance covariance needs
//! only each variable's row sums (`margin`) and the sum of products `Σ aᵢⱼbᵢⱼ` (`sweep`).

mod margin;
mod sparse;
mod sweep;
mod tree;

use pulp::{Arch, Simd, WithSimd};

use self::margin::Margin;
use self::sweep::{RankedValues, products_with_classes};
use crate::column::{Values, dot};
use crate::{Sample, Scorer, SparseScorer, Statistic};

/// The squared distance correlation, which sees dependence of any shape.
///
/// Two numbers are their absolute difference apart. Two rows of classes are 1 apart if their
/// classes differ, and else 0.
///
/// ```
/// use screening::{Column, DistanceCorrelation, Pearson, Screen, Statistic};
///
/// let x = Column::Numbers(&[-2.0, -1.0, 0.0, 1.0, 2.0]);
/// let square = Column::Numbers(&[4.0, 1.0, 0.0, 1.0, 4.0]);
/// let score = |statistic: &dyn Statistic| {
///     let found = Screen { statistic, ..Screen::default() }.run(&[x], square)?;
///     Ok(found.ranking.scores()[0])
/// };
/// assert!(score(&Pearson)? < 1e-20 && score(&DistanceCorrelation::Plain)? > 0.25);
/// # Ok::<(), screening::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DistanceCorrelation {
    /// From doubly centred distances. It lies from 0 to 1, and is above 0 by chance.
    #[default]
    Plain,
    /// From U-centred distances. It lies from −1 to 1, and averages 0 for an unrelated column.
    BiasCorrected,
}

impl Statistic for DistanceCorrelation {
    fn scorer<'a>(&'a self, response: &'a Sample) -> Scorer<'a> {
        let mut state = State::new(*self, response);
        let arch = Arch::new();
        Box::new(move |column| arch.dispatch(Vectorised(&mut state, column)))
    }

    fn sparse_scorer<'a>(&'a self, response: &'a Sample) -> SparseScorer<'a> {
        let response = sparse::Response::new(*self, response);
        Box::new(move |entries| response.score(entries))
    }
}

impl DistanceCorrelation {
    /// The inner product of two centred distance matrices of `n` rows. It follows from those of the
    /// uncentred matrices, of their row sums, and of their totals.
    #[inline(always)]
    fn centre(self, n: f64, [of_distances, of_row_sums, of_totals]: [f64; 3]) -> f64 {
        let (row_divisor, total_divisor) = match self {
            Self::Plain => (n, n * n),
            Self::BiasCorrected => (n - 2.0, (n - 1.0) * (n - 2.0)),
        };
        of_distances - 2.0 * of_row_sums / row_divisor + of_totals / total_divisor
    }

    #[inline(always)]
    fn centred_product(self, sum_of_products: f64, a: &Margin, b: &Margin) -> f64 {
        let products = [sum_of_products, dot(&a.row_sums, &b.row_sums), a.total * b.total];
        self.centre(a.row_sums.len() as f64, products)
    }

    #[inline(always)]
    fn centred_norm(self, margin: &Margin) -> Option<f64> {
        norm(self.centred_product(margin.sum_of_squares, margin, margin), margin.sum_of_squares)
    }

    /// A correlation without the rounding that may put it out of range.
    #[inline(always)]
    fn in_range(self, correlation: f64) -> f64 {
        correlation.clamp(if self == Self::Plain { 0.0 } else { -1.0 }, 1.0)
    }
}

/// The norm of a centred distance matrix, or `None` if all that is left of it is rounding.
#[inline(always)]
fn norm(centred_squares: f64, uncentred_squares: f64) -> Option<f64> {
    (centred_squares > 1e-13 * uncentred_squares).then(|| centred_squares.sqrt())
}

/// What is known of the response, and the buffers that each column reuses.
struct State<'a> {
    kind: DistanceCorrelation,
    response: &'a Sample,
    y: Margin,
    y_norm: Option<f64>,
    y_ranked: RankedValues,
    x: Margin,
}

impl<'a> State<'a> {
    fn new(kind: DistanceCorrelation, response: &'a Sample) -> Self {
        let mut y = Margin::default();
        y.measure(response, kind);
        let (y_norm, y_ranked) = (kind.centred_norm(&y), RankedValues::new(&y.sorted));
        Self { kind, response, y, y_norm, y_ranked, x: Margin::default() }
    }

    #[inline(always)]
    fn score(&mut self, column: &Sample) -> f64 {
        self.x.measure(column, self.kind);
        let (x, y) = (&self.x, &self.y);
        let (Some(x_norm), Some(y_norm)) = (self.kind.centred_norm(x), self.y_norm) else {
            return 0.0;
        };
        let products = match (&column.0, &self.response.0) {
            (Values::Numbers(_), Values::Numbers(_)) => self.y_ranked.products(x, y),
            (Values::Numbers(_), Values::Classes(b)) => products_with_classes(x, y, b),
            (Values::Classes(a), Values::Numbers(_)) => products_with_classes(y, x, a),
            (Values::Classes(a), Values::Classes(b)) => {
                // Pairs that differ in both, by inclusion and exclusion.
                let alike_in_both: f64 = a.cells(b).iter().map(|(_, count)| count * count).sum();
                x.total + y.total + alike_in_both - (column.rows() as f64).powi(2)
            }
        };
        self.kind.in_range(self.kind.centred_product(products, x, y) / (x_norm * y_norm))
    }
}

/// Compiles [`State::score`] for each instruction set. Only inlined code gains from that, which is
/// why the loops that it calls are `#[inline(always)]`.
struct Vectorised<'a, 'b>(&'a mut State<'b>, &'a Sample);

impl WithSimd for Vectorised<'_, '_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> f64 {
        self.0.score(self.1)
    }
}
