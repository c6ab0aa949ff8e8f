//! Cox regression against its definition, and against the stored output of R's packages.

mod definition;
mod likelihood;
