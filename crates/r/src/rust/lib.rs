//! The native half of the R package: vectors and lists in, vectors and lists out.
//!
//! `R/native.R` makes every call, and the R code sees to it that all text is valid UTF-8.

#![cfg(feature = "extendr")]
#![expect(missing_docs, reason = "`extendr_module` makes public functions without any")]

mod convert;
mod deming;
mod fit;
mod model;
mod screen;
mod table;
mod work;

use std::panic::{AssertUnwindSafe, catch_unwind};

use extendr_api::prelude::*;

/// A result whose error is a message for the user.
type Outcome<T = Robj> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A list of the `value`, or of an `error`. R raises it once Rust has dropped all that it holds.
fn guarded(call: impl FnOnce() -> Outcome) -> List {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => list!(value = value),
        Ok(Err(error)) => list!(error = convert::text(error)),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let message = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            list!(error = convert::text(format_args!("this is a bug in undilute: {message}")))
        }
    }
}

extendr_module! {
    mod undilute;
    use deming;
    use fit;
    use model;
    use screen;
}
