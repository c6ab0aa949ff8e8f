# Compiles the Rust library and copies it into src/, where Makevars runs this.

fail <- function(...) stop(..., call. = FALSE)

# A checkout has the other crates around this one. A source package has the copy that bootstrap.R made.
workspace <- "../../.."
if (!file.exists(file.path(workspace, "crates/r/Cargo.toml"))) {
  if (!file.exists("../tools/workspace.tar.gz")) {
    fail(
      "this source package lacks its Rust crates. Build it with pkgbuild::build(), ",
      "or run `Rscript bootstrap.R` in crates/r before `R CMD build`"
    )
  }
  workspace <- tempfile("workspace")
  untar("../tools/workspace.tar.gz", exdir = workspace)
}

# R started from a desktop does not see the PATH that rustup sets up.
Sys.setenv(PATH = paste(Sys.getenv("PATH"), path.expand("~/.cargo/bin"), sep = .Platform$path.sep))
if (!nzchar(Sys.which("cargo"))) fail("undilute needs Rust 1.100 or later, but cargo is not on the PATH")

messages <- system2("cargo", stdout = TRUE, c(
  "build --locked --lib --package undilute-r --features undilute-r/extendr",
  "--message-format json-render-diagnostics",
  "--manifest-path", shQuote(file.path(workspace, "Cargo.toml")),
  Sys.getenv("UNDILUTE_CARGO_FLAGS", "--release")
))
if (!is.null(attr(messages, "status"))) fail("cargo could not build the Rust library")

# Only cargo knows its target directory, which the user may have moved.
built <- regmatches(messages, regexpr('[^"]*libundilute_r[.]a(?=")', messages, perl = TRUE))
stopifnot(file.copy(built[1], "libundilute_r.a", overwrite = TRUE))
