# Calls into Rust, and R's conditions for what comes back.

fail <- function(...) {
  stop(errorCondition(paste0(...), class = "undilute_error"))
}

warn <- function(notes) {
  for (note in notes) warning(warningCondition(note, class = "undilute_note"))
}

# The value of a native call, or its error raised.
unwrap <- function(result) {
  if (!is.null(result$error)) fail(result$error)
  result$value
}

# As `unwrap`, for a call that works on other threads. `call` takes the list that controls it.
#
# R must not jump out of Rust's frames while the threads read its vectors. So an interrupt, or the
# error of a time limit, is caught, and raised again once they have stopped.
run <- function(threads, call) {
  if (!is.null(threads)) threads <- as_count(threads, "threads", from = 1, to = 1024)
  held <- new.env(parent = emptyenv())
  interrupted <- function() {
    held$condition <- tryCatch(Sys.sleep(0), interrupt = identity, error = identity)
    !is.null(held$condition)
  }
  result <- call(list(threads = threads, interrupted = interrupted))
  if (inherits(held$condition, "error")) stop(held$condition)
  if (inherits(held$condition, "interrupt")) {
    signalCondition(held$condition)
    invokeRestart("abort")
  }
  unwrap(result)
}

# Text as Rust requires it.
utf8 <- function(text, what) {
  if (anyNA(text)) fail(what, " must not hold NA")
  text <- enc2utf8(text)
  if (!all(validUTF8(text))) fail(what, " holds text that is not valid UTF-8; convert it with iconv()")
  text
}
