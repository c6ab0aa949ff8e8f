//! The facade as a user meets it. One binary, because linking is most of a test's cost.

mod adaptive;
mod blanks;
mod cases;
mod errors;
mod formulas;
mod grouped;
mod grouped_families;
mod imperfect_survival;
mod layers;
mod matrices;
mod meaning;
mod models;
mod noisy;
mod optimality;
mod peers;
mod performance;
mod posterior;
mod replicates;
mod screened;
mod support;
mod surveys;
mod survival;
mod traps;

#[path = "../../examples/custom_family.rs"]
mod custom_family;
