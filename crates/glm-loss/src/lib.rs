#![doc = include_str!("../README.md")]

mod families;
mod loss;
mod math;
mod score;

pub use families::*;
pub use loss::{Evaluation, Loss, Terms};
pub use math::exp;
pub use score::{ConditionalScore, LossGradient, Score, ScoreFactors};
