//! Distance correlation in O(n log n) time and O(n) memory.
//!
//! With `aᵢⱼ` and `bᵢⱼ` the distances between rows in the two variables, distance covariance needs
//! only each variable's row sums (`margin`) and the sum of products `Σ aᵢⱼbᵢⱼ` (`sweep`).

mod margin;
mod sweep;
mod tree;

use pulp::{Arch, Simd, WithSimd};

use self::margin::Margin;
use self::sweep::{RankedValues, products_with_classes};
use crate::column::{Values, dot};
use crate::{Sample, Scorer, Statistic};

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
}

impl DistanceCorrelation {
    /// The inner product of two centred distance matrices, from that of the uncentred ones.
    #[inline(always)]
    fn centred_product(self, sum_of_products: f64, a: &Margin, b: &Margin) -> f64 {
        let n = a.row_sums.len() as f64;
        let (row_divisor, total_divisor) = match self {
            Self::Plain => (n, n * n),
            Self::BiasCorrected => (n - 2.0, (n - 1.0) * (n - 2.0)),
        };
        sum_of_products - 2.0 * dot(&a.row_sums, &b.row_sums) / row_divisor
            + a.total * b.total / total_divisor
    }

    /// The norm of a centred distance matrix, or `None` if all that is left of it is rounding.
    #[inline(always)]
    fn centred_norm(self, margin: &Margin) -> Option<f64> {
        let squared = self.centred_product(margin.sum_of_squares, margin, margin);
        (squared > 1e-13 * margin.sum_of_squares).then(|| squared.sqrt())
    }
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
        let lowest = if self.kind == DistanceCorrelation::Plain { 0.0 } else { -1.0 };
        (self.kind.centred_product(products, x, y) / (x_norm * y_norm)).clamp(lowest, 1.0)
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
