//! Results as SVG.

use anyhow::{Result, bail};
use undilute::{Deming, Fit, Screened};

/// The path, the tuning curve and the correction.
pub fn fit(_: &Fit) -> Result<String> {
    bail!("plots are not available yet")
}

/// The scores against their ranks.
pub fn screening(_: &Screened) -> Result<String> {
    bail!("plots are not available yet")
}

/// The points and the line.
pub fn deming(_: &Deming, _x: &str, _y: &str) -> Result<String> {
    bail!("plots are not available yet")
}
