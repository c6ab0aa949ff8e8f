//! Columns in order of their scores.

/// The usual number of columns to keep from `rows` rows: `⌊n / ln n⌋`.
///
/// ```
/// assert_eq!(screening::default_keep(200), 37);
/// ```
pub fn default_keep(rows: usize) -> usize {
    if rows < 2 { 1 } else { (rows as f64 / (rows as f64).ln()) as usize }
}

/// Every column's score, and the order that they give.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    scores: Vec<f64>,
    order: Vec<usize>,
    keep: usize,
}

impl Ranking {
    pub(crate) fn new(scores: Vec<f64>, keep: usize) -> Self {
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        Self { keep: keep.min(scores.len()), scores, order }
    }

    /// The score of each column, in the order that the columns were given.
    pub fn scores(&self) -> &[f64] {
        &self.scores
    }

    /// The index of every column, best first. Of two with equal scores, the earlier comes first.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The indices of the kept columns, best first.
    pub fn kept(&self) -> &[usize] {
        &self.order[..self.keep]
    }
}
