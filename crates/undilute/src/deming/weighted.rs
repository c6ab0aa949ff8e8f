//! The line on which the true points lie, given each point's errors.

use rayon::prelude::*;

use super::{Line, add};

/// Minimises `Σ (y − a − b·x)² / (var y + b²·var x)`.
pub(super) struct Weighted<'a> {
    pub points: &'a [(f64, f64)],
    pub variances: &'a [(f64, f64)],
}

impl Weighted<'_> {
    /// The line, and the line without each point.
    pub fn lines(&self) -> Option<(Line, Vec<Line>)> {
        let line = self.search(None)?;
        let total = self.total(line, None);
        let without = |row: usize| {
            // On many points the first step is already exact, and it costs no pass over them.
            let first = add(total, -1.0, self.derivatives(row, line));
            self.newton(line, first, Some(row), 1e-4).or_else(|| self.search(Some(row)))
        };
        Some((line, (0..self.points.len()).into_par_iter().map(without).collect::<Option<_>>()?))
    }

    /// The sum can have several minima, so the best of many angles starts Newton's method.
    fn search(&self, skip: Option<usize>) -> Option<Line> {
        let profile = |angle: f64| {
            let (slope, rows) =
                (angle.tan(), (0..self.points.len()).filter(|&row| Some(row) != skip));
            let sums = |row: usize| {
                let ((x, y), (vx, vy)) = (self.points[row], self.variances[row]);
                let (weight, gap) = (1.0 / (vy + slope * slope * vx), y - slope * x);
                [weight, weight * gap, weight * gap * gap]
            };
            let [weight, gap, square] =
                rows.fold([0.0; 3], |total, row| add(total, 1.0, sums(row)));
            (square - gap * gap / weight, [gap / weight, slope], angle)
        };
        let (mut centre, mut step, mut best) = (0.0, std::f64::consts::PI / 60.0, [0.0; 2]);
        for _ in 0..2 {
            let angles = (-30..30).map(|k| centre + (f64::from(k) + 0.5) * step);
            (_, best, centre) = angles.map(profile).min_by(|a, b| a.0.total_cmp(&b.0))?;
            step /= 30.0;
        }
        self.newton(best, self.total(best, skip), skip, 1e-9)
    }

    /// One point's gradient, and its Hessian as (aa, ab, bb), all halved.
    fn derivatives(&self, row: usize, [a, b]: Line) -> [f64; 5] {
        let ((x, y), (vx, vy)) = (self.points[row], self.variances[row]);
        let weight = 1.0 / (vy + b * b * vx);
        let pull = weight * (y - a - b * x);
        let (fitted, bent) = (x + b * vx * pull, x + 2.0 * b * vx * pull);
        [-pull, -pull * fitted, weight, weight * bent, weight * bent * bent - vx * pull * pull]
    }

    fn total(&self, line: Line, skip: Option<usize>) -> [f64; 5] {
        let rows = (0..self.points.len()).filter(|&row| Some(row) != skip);
        rows.fold([0.0; 5], |total, row| add(total, 1.0, self.derivatives(row, line)))
    }

    fn newton(
        &self,
        mut line: Line,
        mut sums: [f64; 5],
        skip: Option<usize>,
        small_step: f64,
    ) -> Option<Line> {
        for _ in 0..30 {
            let [a, b, aa, ab, bb] = sums;
            let determinant = Some(aa * bb - ab * ab).filter(|determinant| *determinant > 0.0)?;
            let step = [(bb * a - ab * b) / determinant, (aa * b - ab * a) / determinant];
            line = add(line, -1.0, step);
            if step[0].hypot(step[1]) < small_step * (1.0 + line[1].abs()) {
                return Some(line);
            }
            sums = self.total(line, skip);
        }
        None
    }
}
