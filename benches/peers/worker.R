# Times the R peers for `cargo xtask bench`. `xtask/src/bench/worker.rs` has the protocol.

source("solvers.R")

load_job <- function(fields) {
  job <- as.list(setNames(sub("^[^=]*=", "", fields), sub("=.*", "", fields)))
  numbers <- c("cols", "l1_share", "tolerance", "threads", "group_size")
  job[numbers] <- lapply(job[numbers], as.numeric)
  read <- function(name) {
    path <- file.path(job$folder, name)
    readBin(path, "double", file.size(path) / 8)
  }
  for (name in c("y", "lambdas", "gammas", "folds", "subjects", "times")) job[[name]] <- read(name)
  shape <- c(length(job$y), job$cols)
  if (job$family == "cox") job$y <- survival::Surv(job$times, job$y)
  job$x <- if (job$storage == "sparse") {
    Matrix::sparseMatrix(read("rows"), p = read("starts"), x = read("x"), dims = shape, index1 = FALSE)
  } else {
    array(read("x"), shape)
  }
  job
}

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1)) > 0) {
  words <- strsplit(line, "\t")[[1]]
  start <- Sys.time()
  switch(words[1],
    prepare = {
      job <- load_job(words[-1])
      prepared <- match.fun(job$solver)(job)
      gc()
    },
    run = result <- prepared$run(),
    answer = writeBin(as.double(prepared$read(result)), file.path(job$folder, "answer"))
  )
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  cat("done ", seconds, "\n", sep = "")
  flush(stdout())
}
