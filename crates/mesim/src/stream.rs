//! The source of randomness.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

/// The random numbers of one replicate of a simulation.
///
/// ```
/// use mesim::Stream;
///
/// assert_eq!(Stream::new(7, 0).normal(), Stream::new(7, 0).normal());
/// assert_ne!(Stream::new(7, 0).normal(), Stream::new(7, 1).normal());
/// ```
#[derive(Debug, Clone)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// Starts the stream of one replicate. Those of different replicates never overlap.
    pub fn new(seed: u64, replicate: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(replicate);
        Self(rng)
    }

    /// Draws from the standard normal distribution.
    pub fn normal(&mut self) -> f64 {
        self.draw(StandardNormal)
    }

    /// Draws uniformly from `[0, 1)`.
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub(crate) fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.uniform() < probability
    }

    pub(crate) fn draw(&mut self, distribution: impl Distribution<f64>) -> f64 {
        distribution.sample(&mut self.0)
    }

    /// A uniformly chosen `share` of `0..len`, to the nearest whole number, in increasing order.
    pub(crate) fn subset(&mut self, len: usize, share: f64) -> Vec<usize> {
        let count = ((share * len as f64).round() as usize).min(len);
        let mut chosen = rand::seq::index::sample(&mut self.0, len, count).into_vec();
        chosen.sort_unstable();
        chosen
    }
}
