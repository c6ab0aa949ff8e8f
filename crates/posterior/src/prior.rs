//! The prior: how large effects are, and where they lie. The README gives the reasons.

use std::ops::Range;

use faer::Mat;
use glm_loss::exp;

/// The slab's scale is log-normal: about this many units of η for a standard deviation,
const TYPICAL_SCALE: f64 = 0.6;
/// give or take a factor of two,
const SCALE_SPREAD: f64 = std::f64::consts::LN_2;
/// and no less than this, or a slab of negligible effects could stand in for the spike.
const LEAST_SCALE: f64 = 0.15;
/// The slab's equally likely shapes: the standard deviation of each half over the slab's scale.
/// Effects are of any size, roughly alike, or much alike.
pub(crate) const SHAPES: [f64; 3] = [1.0, 0.45, 0.2];
/// One effect in ten is outsized, so that a dominant one neither is shrunk nor hides the rest.
const OUTSIZED_SHARE: f64 = 0.1;
const OUTSIZED_SCALE: f64 = 3.0;
/// The length of many normal effects hardly varies, so a group's usual size is either small or
/// large. These shares of the slab's mean square keep its mean, and are near those of the smaller
/// and the larger half of a normal.
const GROUP_SQUARES: [f64; 2] = [0.25, 1.75];
/// The standard deviation of a forced effect or of the intercept, which only stops separation.
pub(crate) const FORCED_SCALE: f64 = 10.0;

/// One normal component of a coefficient's prior.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Normal {
    pub weight: f64,
    pub mean: f64,
    pub precision: f64,
}

impl Normal {
    pub fn forced(unit: f64) -> Self {
        Self { weight: 1.0, mean: 0.0, precision: (FORCED_SCALE * unit).powi(-2) }
    }

    /// The prior of each of a group's coefficients, if this is that of their total.
    pub fn shared_by(self, width: usize) -> Self {
        Self { precision: self.precision * width as f64, ..self }
    }

    /// The weighted density, without its constant.
    #[inline(always)]
    pub fn density(&self, value: f64) -> f64 {
        self.weight * self.precision.sqrt() * exp(self.exponent(value))
    }

    #[inline(always)]
    pub fn exponent(&self, value: f64) -> f64 {
        -0.5 * self.precision * (value - self.mean) * (value - self.mean)
    }
}

/// The distribution of an effect that is not zero.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slab {
    pub scale: f64,
    /// One of [`SHAPES`].
    pub shape: f64,
}

impl Slab {
    pub const TYPICAL: Self = Self { scale: TYPICAL_SCALE, shape: SHAPES[0] };

    pub fn components(&self, unit: f64) -> [Normal; 3] {
        let scale = self.scale * unit;
        let half = Normal {
            weight: 0.5 * (1.0 - OUTSIZED_SHARE),
            mean: scale * (1.0 - self.shape * self.shape).sqrt(),
            precision: (self.shape * scale).powi(-2),
        };
        let precision = (OUTSIZED_SCALE * scale).powi(-2);
        [
            half,
            Normal { mean: -half.mean, ..half },
            Normal { weight: OUTSIZED_SHARE, mean: 0.0, precision },
        ]
    }

    /// The components of the size of a group's part of η. It has no sign, nor any other direction.
    pub fn group_components(&self, unit: f64) -> [Normal; 3] {
        let ([half, _, wide], square) = (self.components(unit), (self.scale * unit).powi(2));
        let [small, large] = GROUP_SQUARES.map(|share| Normal {
            mean: 0.0,
            precision: (share * square).recip(),
            ..half
        });
        [small, large, wide]
    }

    /// The log density of a group's effects without its constant, given their sum of squares, and
    /// each coefficient's components, weighted by their parts in that density.
    pub fn given_group(&self, unit: f64, width: usize, squares: f64) -> (f64, [Normal; 3]) {
        let parts = self.group_components(unit).map(|part| part.shared_by(width));
        let log = |part: Normal| {
            part.weight.ln() + 0.5 * (width as f64 * part.precision.ln() - part.precision * squares)
        };
        let top = parts.map(log).into_iter().fold(f64::NEG_INFINITY, f64::max);
        let parts = parts.map(|part| Normal { weight: exp(log(part) - top), ..part });
        (top + parts.iter().map(|part| part.weight).sum::<f64>().ln(), parts)
    }

    /// The log density of some lone effects, without its constant.
    pub fn log_density(&self, unit: f64, effects: impl Iterator<Item = f64>) -> f64 {
        let [first, second, wide] = self.components(unit);
        // The wide part has the longest tail, so the others are measured against it.
        let height = |part: Normal| part.weight * part.precision.sqrt();
        let (ratio, log_height) = (height(first) / height(wide), height(wide).ln());
        let of = |value: f64| {
            let tail = wide.exponent(value);
            let halves = exp(first.exponent(value) - tail) + exp(second.exponent(value) - tail);
            log_height + tail + (1.0 + ratio * halves).ln()
        };
        effects.map(of).sum()
    }

    /// The log density of the scale's logarithm, without its constant.
    pub fn log_prior(&self) -> f64 {
        if self.scale < LEAST_SCALE {
            return f64::NEG_INFINITY;
        }
        -0.5 * ((self.scale / TYPICAL_SCALE).ln() / SCALE_SPREAD).powi(2)
    }
}

/// The maximum spanning forest of the clear correlations, along which effects may cluster.
pub(crate) struct Forest {
    pub parent: Vec<Option<usize>>,
    pub children: Vec<Vec<usize>>,
}

impl Forest {
    /// Links the columns of a range, by Prim's method. Each tree's root is its first column.
    pub fn new(correlation: &Mat<f64>, range: Range<usize>, rows: f64, columns: usize) -> Self {
        // What chance gives among all pairs of columns, at least a hundred of them. Where every
        // column correlates with every other, a link must stand out from that too.
        let rows = rows.min(background(correlation, &range).powi(-2));
        let pairs = (columns as f64).powi(2).max(100.0);
        let chance = (-(-2.0 * pairs.ln() / rows).exp_m1()).sqrt();
        let size = correlation.nrows();
        let mut forest = Self { parent: vec![None; size], children: vec![Vec::new(); size] };
        let mut outside = Vec::from_iter(range.rev().map(|column| (column, chance)));
        while let Some(at) =
            (0..outside.len()).max_by(|&a, &b| outside[a].1.total_cmp(&outside[b].1))
        {
            let (column, _) = outside.remove(at);
            if let Some(parent) = forest.parent[column] {
                forest.children[parent].push(column);
            }
            let correlations = correlation.col_as_slice(column);
            for (other, strongest) in &mut outside {
                if correlations[*other].abs() > *strongest {
                    (*strongest, forest.parent[*other]) =
                        (correlations[*other].abs(), Some(column));
                }
            }
        }
        forest
    }
}

/// The spread of the correlations between unlinked columns, judged from the weakest quarter.
fn background(correlation: &Mat<f64>, range: &Range<usize>) -> f64 {
    /// The lower quartile of a standard normal's absolute value.
    const QUARTILE: f64 = 0.3186;
    let below =
        |j: usize| correlation.col_as_slice(j)[j + 1..range.end].iter().map(|value| value.abs());
    let mut sizes = Vec::from_iter(range.clone().flat_map(below));
    if sizes.is_empty() {
        return 0.0;
    }
    let quarter = sizes.len() / 4;
    *sizes.select_nth_unstable_by(quarter, f64::total_cmp).1 / QUARTILE
}
