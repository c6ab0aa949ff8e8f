//! Cox regression against its definition, and against the stored output of R's packages.

mod definition;
mod likelihood;
mod monotone;
mod paths;
mod reference;
mod simulation;
