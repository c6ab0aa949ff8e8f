//! Secant corrections to a rough inverse Hessian: limited-memory BFGS.

use std::collections::VecDeque;

use crate::kernels::{add_scaled, dot};

const DEPTH: usize = 6;

struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    product: f64,
}

/// The last few steps on the working set, with the changes in the gradient that they caused.
#[derive(Default)]
pub(crate) struct Memory {
    secants: VecDeque<Secant>,
    /// Consecutive steps along which the objective curved down.
    concave_steps: i32,
}

impl Memory {
    pub(crate) fn clear(&mut self) {
        self.secants.clear();
        self.concave_steps = 0;
    }

    pub(crate) fn record(&mut self, step: Vec<f64>, change: Vec<f64>) {
        let product = dot(&step, &change);
        if product > 0.0 {
            if self.secants.len() == DEPTH {
                self.secants.pop_front();
            }
            self.secants.push_back(Secant { step, change, product });
            self.concave_steps = 0;
        } else {
            self.concave_steps = (self.concave_steps + 1).min(20);
        }
    }

    /// The latest change in the gradient, and its product with its step.
    pub(crate) fn latest(&self) -> Option<(&[f64], f64)> {
        self.secants.back().map(|secant| (&secant.change[..], secant.product))
    }

    /// Multiplies `vector` by the inverse Hessian that `rough` applies, as corrected. Steps double
    /// while the objective curves down, since no secant can describe that.
    pub(crate) fn apply(&self, vector: &mut [f64], rough: impl FnOnce(&mut [f64])) {
        let mut shares = [0.0; DEPTH];
        for (secant, share) in self.secants.iter().zip(&mut shares).rev() {
            *share = dot(&secant.step, vector) / secant.product;
            add_scaled(vector, -*share, &secant.change);
        }
        rough(vector);
        for (secant, share) in self.secants.iter().zip(shares) {
            let taken = dot(&secant.change, vector) / secant.product;
            add_scaled(vector, share - taken, &secant.step);
        }
        if self.concave_steps > 0 {
            let growth = 2.0_f64.powi(self.concave_steps);
            vector.iter_mut().for_each(|value| *value *= growth);
        }
    }
}
