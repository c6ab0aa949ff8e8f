//! Where a subject's integrand is evaluated.

use latent::Rule;

/// A Gauss–Hermite rule in each of several dimensions, for the mean over a standard normal vector.
#[derive(Debug)]
pub(crate) struct Nodes {
    points: Vec<(Vec<f64>, f64)>,
}

impl Nodes {
    pub fn new(in_each: usize, dimensions: usize) -> Self {
        let (rule, mut points) = (Rule::new(in_each), vec![(Vec::new(), 1.0)]);
        for _ in 0..dimensions {
            let extend = |(point, weight): &(Vec<f64>, f64)| {
                Vec::from_iter(
                    rule.0.iter().map(|&(t, own)| ([point, &[t][..]].concat(), weight * own)),
                )
            };
            points = points.iter().flat_map(extend).collect();
        }
        Self { points }
    }

    /// Each node, with its weight.
    pub fn points(&self) -> &[(Vec<f64>, f64)] {
        &self.points
    }
}
