# Usage: Rscript mgcv.R gam|bam|scam REPEATS PROBLEMS RESULTS
# Both files are float64. In: count, then (rows, test rows, x, y, test x) for each problem.
# Out: (best seconds, predictions) for each problem.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] == "scam") suppressMessages(library(scam))
problems <- file(arguments[3], "rb")
results <- file(arguments[4], "wb")
take <- function(count) readBin(problems, "double", count)

fit <- function(rows, k) {
  formula <- y ~ s(x, bs = "cr", k = k)
  if (arguments[1] == "scam") scam(y ~ s(x, bs = "mpi", k = min(k, 20)), data = rows)
  else if (arguments[1] == "bam") bam(formula, data = rows, discrete = TRUE)
  else gam(formula, data = rows, method = "REML")
}

for (problem in seq_len(take(1))) {
  sizes <- take(2)
  rows <- data.frame(x = take(sizes[1]), y = take(sizes[1]))
  test <- data.frame(x = take(sizes[2]))
  k <- min(35, length(unique(rows$x)))
  seconds <- Inf
  for (run in seq_len(as.integer(arguments[2]))) {
    start <- Sys.time()
    model <- suppressWarnings(fit(rows, k))
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  writeBin(c(seconds, as.numeric(predict(model, test))), results)
}
close(results)
