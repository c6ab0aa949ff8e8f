//! Deming regression.

use extendr_api::prelude::*;
use serde::Deserialize;
use undilute::DemingErrors;

use crate::convert::{numbers, read, strings};
use crate::{Outcome, guarded, table, work};

/// What the user said of the errors.
#[derive(Default, Deserialize)]
struct Stated {
    ratio: Option<f64>,
    x_sd: Option<String>,
    y_sd: Option<String>,
    scatter: Option<bool>,
}

impl Stated {
    fn errors(self) -> Outcome<DemingErrors> {
        Ok(match (self.ratio, self.x_sd, self.y_sd, self.scatter) {
            (ratio, None, None, None) => {
                ratio.map_or_else(DemingErrors::default, DemingErrors::Ratio)
            }
            (None, Some(x), Some(y), Some(false)) => {
                DemingErrors::DeviationsWithoutScatter { x, y }
            }
            (None, Some(x), Some(y), _) => DemingErrors::Deviations { x, y },
            _ => return Err("give either `ratio`, or `x_sd` and `y_sd` with any `scatter`".into()),
        })
    }
}

/// The line of the column `y` on the column `x`.
#[extendr]
fn fit_line(data: List, x: &str, y: &str, options: Robj, control: List) -> List {
    guarded(|| {
        let (table, errors) = (table::borrow(&data)?, read::<Stated>(&options)?.errors()?);
        let line = work::run(&control, |_| undilute::deming(&table, x, y, &errors))?;
        let estimates = [line.intercept, line.slope];
        Ok(list!(
            coefficients = numbers(estimates.map(|own| own.value)),
            standard_errors = numbers(estimates.map(|own| own.standard_error)),
            interval_multiplier = line.interval_multiplier,
            scatter = line.scatter,
            x = numbers(line.points.iter().map(|point| point.0)),
            y = numbers(line.points.iter().map(|point| point.1)),
            notes = strings(&line.notes)
        )
        .into())
    })
}

extendr_module! {
    mod deming;
    fn fit_line;
}
