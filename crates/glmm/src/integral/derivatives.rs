//! The derivatives of a bundle's integrals.

use super::lanes::{Lanes, ZERO, add_scaled, dot};
use super::{Integrand, Job, Visit, Workspace};

impl Job<'_> {
    /// A loss states two derivatives. The higher ones are by five-point differences.
    #[inline(always)]
    pub(super) fn differentiate_rows(&mut self) {
        /// This balances the truncation and rounding errors, near 1e-10.
        const STEP: f64 = 0.005;
        /// Each point, and its weights in twelfths in the first and second derivatives.
        const STENCIL: [[f64; 3]; 4] =
            [[-2.0, 1.0, -1.0], [-1.0, -8.0, 16.0], [1.0, 8.0, 16.0], [2.0, -1.0, -1.0]];
        let Integrand { loss, dispersion, .. } = *self.integrand;
        let step = if loss.is_least_squares() { dispersion.sqrt() } else { STEP };
        let (has_spread, Workspace { rows, visits, .. }) = (self.has_spread(), &mut *self.work);
        visits.clear();
        for visit in 0..self.bundle.weights.len() {
            let (slope, curvature) = (rows.slope(visit), rows.curvature(visit));
            let [first, second] = rows.by_spread(visit);
            let middle = -2.5 / (step * step);
            let spread_curvatures = [first * middle, second * middle];
            visits.push(Visit { slope, curvature, spread_curvatures, ..Visit::default() });
        }
        for [point, first, second] in STENCIL {
            let (first, second) = (first / (12.0 * step), second / (12.0 * step * step));
            self.evaluate(ZERO, point * step);
            let Workspace { rows, visits, .. } = &mut *self.work;
            for (visit, own) in visits.iter_mut().enumerate() {
                own.third += rows.curvature(visit) * first;
                if has_spread {
                    for (k, by_spread) in rows.by_spread(visit).into_iter().enumerate() {
                        own.spread_slopes[k] += by_spread * first;
                        own.spread_curvatures[k] += by_spread * second;
                    }
                }
            }
        }
    }

    /// `dF = E dg + aᵀdû + tr(M dH)`, where `a = E g′` and `M = ½H⁻¹(1 − E[g′t]/√H)`. Means are
    /// over the nodes, and both a and M vanish as the rule becomes exact.
    #[inline(always)]
    pub(super) fn differentiate(&mut self, [mass, first, second]: [Lanes; 3]) {
        let Workspace { loadings, factor, visits, step: shift, vector, .. } = &mut *self.work;
        let (out, weights) = (&mut *self.out, &self.bundle.weights);
        let (share, width) = (Lanes::all(1.0) / mass, Lanes::all(1.0) / factor[0][0]);
        shift.copy_from_slice(&out.mode);
        shift[0] += width * first * share;
        let mut tilt = out.mode[0] * first + width * second;
        for (visit, (own, &weight)) in visits.iter().zip(weights).enumerate() {
            add_scaled(shift, weight * own.slope_sum * share, &loadings[visit]);
            tilt += weight * own.slope_moment * loadings[visit][0];
        }
        let half = (Lanes::all(1.0) - width * tilt * share) * 0.5;

        // Until the couplings are made, their place holds Mz. `shift` becomes what multiplies −dg′.
        for (visit, (own, &weight)) in visits.iter().zip(weights).enumerate() {
            let solved = &mut out.couplings[visit];
            add_scaled(solved, half, &loadings[visit]);
            factor.solve(solved);
            add_scaled(shift, weight * own.third * dot(solved, &loadings[visit]), &loadings[visit]);
        }
        factor.solve(shift);

        out.by_dispersion = ZERO;
        for (visit, (own, &weight)) in visits.iter().zip(weights).enumerate() {
            let leverage = dot(&out.couplings[visit], &loadings[visit]);
            let pull = dot(shift, &loadings[visit]);
            let slope = own.slope_sum * share + leverage * own.third - pull * own.curvature;
            out.slopes[visit] = weight * slope;
            let mut by_spread = [ZERO; 2];
            for (k, total) in by_spread.iter_mut().enumerate() {
                let moved = leverage * own.spread_curvatures[k] - pull * own.spread_slopes[k];
                *total = weight * (own.spread_sums[k] * share + moved);
            }
            out.by_dispersion += by_spread[0];
            out.by_variance[visit] = by_spread[1];

            // The derivative in z.
            vector.fill(ZERO);
            vector[0] = width * own.slope_moment * share;
            add_scaled(vector, slope, &out.mode);
            add_scaled(vector, own.curvature * 2.0, &out.couplings[visit]);
            add_scaled(vector, ZERO - own.slope, shift);
            for (e, &value) in self.bundle.design[visit].iter().enumerate() {
                add_scaled(&mut out.by_covariance[e], weight * value * 0.5, vector);
            }
            out.curvatures[visit] = weight * own.curvature_sum * share;
        }
        // The derivative in Λ is twice that in ΛΛᵀ, times Λ.
        for e in 0..loadings.length {
            out.root.solve_upper(&mut out.by_covariance[e]);
        }
    }

    /// The Hessian of a linear mixed model with the rows' mean curvatures.
    #[inline(always)]
    pub(super) fn couple(&mut self) {
        self.factorise();
        for (visit, &curvature) in self.out.curvatures.iter().enumerate() {
            let coupling = &mut self.out.couplings[visit];
            coupling.fill(ZERO);
            add_scaled(coupling, curvature, &self.work.loadings[visit]);
            self.work.factor.solve_lower(coupling);
        }
    }
}
