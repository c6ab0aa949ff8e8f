# Packs the workspace's Rust sources into this package, so that it installs outside the checkout.
# pkgbuild runs this, in this folder, before it builds a source package.

archive <- file.path(getwd(), "tools", "workspace.tar.gz")
setwd("../..")
# Cargo reads every member's manifest, and the crates' documentation includes their READMEs.
sources <- list.files(
  c("benches", "crates", "xtask"), "[.]rs$|^Cargo[.]toml$|^README[.]md$",
  recursive = TRUE, full.names = TRUE
)
files <- c("Cargo.toml", "Cargo.lock", "LICENSE-APACHE", "LICENSE-MIT", sources)
stopifnot(system2("tar", c("-czf", shQuote(archive), "-T", "-"), input = files) == 0)
