#![doc = include_str!("../README.md")]

mod ball;
mod penalty;
mod search;

pub use ball::{project_l1_ball, soft_threshold};
pub use penalty::{ElasticNet, Lasso, Mcp, Penalty, PenaltyError, Remainder, Scad};
