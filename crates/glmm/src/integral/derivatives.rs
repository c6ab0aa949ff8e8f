//! The derivatives of a bundle's integrals.

use super::lanes::{Lanes, ZERO, add_scaled, dot};
use super::{Integral, Integrand, Job, Visit, Workspace};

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
            self.evaluate(None, point * step);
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

    /// `dF = E dg + aᵀdû + tr(M dH)`, where `a = E g′` and `M = L⁻ᵀNL⁻¹`. N is symmetric, with the
    /// lower triangle of `½(I − E[t(L⁻¹g′)ᵀ])`. Means are over the nodes, and both a and M vanish
    /// as the rule becomes exact.
    #[inline(always)]
    pub(super) fn differentiate(&mut self, mass: Lanes) {
        let Workspace {
            loadings,
            factor,
            visits,
            step: shift,
            vector,
            first_moments,
            second_moments,
            slope_moments,
            ..
        } = &mut *self.work;
        let (out, weights, size) = (&mut *self.out, &self.bundle.weights, loadings.length);
        let share = Lanes::all(1.0) / mass;
        for moments in [&mut *first_moments, &mut second_moments.values, &mut slope_moments.values]
        {
            moments.iter_mut().for_each(|moment| *moment = *moment * share);
        }
        shift.copy_from_slice(first_moments);
        factor.solve_upper(shift);
        add_scaled(shift, Lanes::all(1.0), &out.mode);
        for (visit, (own, &weight)) in visits.iter().zip(weights).enumerate() {
            add_scaled(shift, weight * own.slope_sum * share, &loadings[visit]);
        }
        // The second moments become N.
        let inner = second_moments;
        for e in 0..size {
            factor.solve_upper(&mut inner[e]);
            add_scaled(&mut inner[e], first_moments[e], &out.mode);
            for (visit, &weight) in weights.iter().enumerate() {
                add_scaled(&mut inner[e], weight * slope_moments[visit][e], &loadings[visit]);
            }
            factor.solve_lower(&mut inner[e]);
            for k in 0..=e {
                inner[e][k] = (inner[e][k] - f64::from(e == k)) * -0.5;
                inner[k][e] = inner[e][k];
            }
        }

        // Until the couplings are made, their place holds Mz. `shift` becomes what multiplies −dg′.
        for (visit, (own, &weight)) in visits.iter().zip(weights).enumerate() {
            vector.copy_from_slice(&loadings[visit]);
            factor.solve_lower(vector);
            let solved = &mut out.couplings[visit];
            (0..size).for_each(|e| solved[e] = dot(&inner[e], vector));
            factor.solve_upper(solved);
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
            vector.copy_from_slice(&slope_moments[visit]);
            factor.solve_upper(vector);
            add_scaled(vector, slope, &out.mode);
            add_scaled(vector, own.curvature * 2.0, &out.couplings[visit]);
            add_scaled(vector, ZERO - own.slope, shift);
            for (e, &value) in self.bundle.design[visit].iter().enumerate() {
                add_scaled(&mut out.by_covariance[e], weight * value * 0.5, vector);
            }
            out.curvatures[visit] = weight * own.curvature_sum * share;
        }
    }

    /// Turns G, half the derivative in Λ, into the derivative in ΛΛᵀ, which is GΛ⁻¹ if ΛᵀG is
    /// symmetric. A rule depends on its axes, so that is made so from the lower triangle, which
    /// is all that a triangular Λ can change.
    #[inline(always)]
    pub(super) fn differentiate_in_covariance(&mut self) {
        let (Integral { root, by_covariance: by, .. }, gap) =
            (&mut *self.out, &mut self.work.vector);
        let size = root.length;
        for k in 1..size {
            gap.fill(ZERO);
            for (i, m) in (0..k).flat_map(|i| (0..size).map(move |m| (i, m))) {
                gap[i] += root[m][k] * by[m][i] - root[m][i] * by[m][k];
            }
            root.solve_upper(gap);
            (0..k).for_each(|m| by[m][k] += gap[m]);
        }
        for e in 0..size {
            root.solve_upper(&mut by[e]);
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
