//! Searching among sets of columns, off the path.

mod review;
mod search;
mod stepwise;

pub(crate) use review::select_then_correct;
pub(crate) use stepwise::stepwise;
