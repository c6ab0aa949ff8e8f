#![doc = include_str!("../README.md")]

mod families;
mod joint;
mod loss;
mod math;
mod score;

pub use families::*;
pub use joint::JointLoss;
pub use loss::{Evaluation, Loss, Terms};
pub use math::{exp, ln};
pub use score::{ConditionalScore, LossGradient, Score, ScoreFactors};
