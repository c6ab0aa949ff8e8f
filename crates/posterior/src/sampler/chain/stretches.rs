//! Moves that change the sizes of the effects, where a run of births and deaths is slow to.

use rand::RngExt;

use super::Chain;
use crate::prior::{Normal, Slab};

impl Chain<'_> {
    /// Proposes a new slab with the coefficients integrated out, and then new coefficients. A
    /// narrow slab and its effects hold each other in place, so neither moves far alone.
    pub fn change_slab(&mut self) {
        let (fixed, old) = (self.model.candidates.fixed, self.state.slab);
        let new = self.nearby_slab();
        let scale = self.model.quadratic.draw_scale(self.height.form, &mut self.rng);
        let mut effects = self.effects();
        let before = self.redraw(old, scale, &effects);
        effects[fixed..].iter_mut().for_each(|effect| effect.1 = None);
        let gain = self.redraw(new, scale, &effects) - before;
        if self.accepts(gain) && self.try_proposal(self.active.terms()) {
            self.state.slab = new;
        }
    }

    /// The log prior density of some coefficients and a slab.
    fn log_prior(&self, terms: &[(usize, f64)], slab: Slab) -> f64 {
        let (unit, fixed) = (self.problem.likelihood.unit, self.model.candidates.fixed);
        let forced = terms.iter().filter(|term| term.0 < fixed);
        let forced: f64 = forced.map(|term| Normal::forced(unit).exponent(term.1)).sum();
        forced + self.slab_log_density(&slab, terms)
    }

    /// Stretches every coefficient and the slab together. This reaches the long tail of a nearly
    /// separated fit, which the quadratic does not see.
    pub fn rescale(&mut self) {
        /// About what the prior alone says of the scale's logarithm.
        const PRIOR_PRECISION: f64 = 2.0;
        let step = self.random_step(self.model.quadratic.signal + PRIOR_PRECISION);
        let factor = step.exp();
        let terms = Vec::from_iter(self.state.terms.iter().map(|&(j, value)| (j, value * factor)));
        let log_jacobian = step * terms.len() as f64;
        self.try_stretch(terms, factor, log_jacobian);
    }

    /// Stretches one coefficient, while the others follow their regression on it. This reaches the
    /// tail of a column that separates some of the rows, such as a rare indicator.
    pub fn leap(&mut self) {
        /// About the precision of the logarithm of a coefficient that only its prior holds.
        const PRECISION: f64 = 6.0;
        let (unit, terms) = (self.problem.likelihood.unit, &self.state.terms);
        if terms.is_empty() {
            return;
        }
        let position = self.rng.random_range(0..terms.len());
        // The direction must not depend on the coefficients, so it ignores the slab.
        let priors = vec![Normal::forced(unit); terms.len()];
        self.active.reset(&self.model.quadratic, self.state.noise.dispersion, 1.0, terms, &priors);
        let step = self.random_step(PRECISION);
        self.active.renew(position, priors[position], self.state.terms[position].1 * step.exp());
        self.try_stretch(self.active.terms(), 1.0, step);
    }

    /// Proposes new values of the same terms, with the slab stretched by a factor.
    fn try_stretch(&mut self, terms: Vec<(usize, f64)>, factor: f64, log_jacobian: f64) {
        let slab = Slab { scale: self.state.slab.scale * factor, ..self.state.slab };
        let gain =
            self.log_prior(&terms, slab) - self.log_prior(&self.state.terms, self.state.slab);
        let height = self.height_at(&terms, self.state.noise.spread);
        if self.try_terms(terms, height, gain + log_jacobian) {
            self.state.slab = slab;
        }
    }
}
