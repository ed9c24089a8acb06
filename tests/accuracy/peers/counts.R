# Usage: Rscript counts.R REPEATS PROBLEMS RESULTS
# Both files are float64. In: count, then (rows, test rows, family, size, x, counts, test x) for each
# problem. Out, for each: best seconds, and the probability or rate at the test x.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
problems <- file(arguments[2], "rb")
results <- file(arguments[3], "wb")
take <- function(count) readBin(problems, "double", count)
families <- list(binomial(), quasibinomial(), poisson(), quasipoisson())

for (problem in seq_len(take(1))) {
  facts <- take(4)
  rows <- data.frame(x = take(facts[1]), y = take(facts[1]) / facts[4], size = facts[4])
  test <- data.frame(x = take(facts[2]))
  k <- min(35, length(unique(rows$x)))
  seconds <- Inf
  for (run in seq_len(as.integer(arguments[1]))) {
    start <- Sys.time()
    model <- suppressWarnings(gam(y ~ s(x, bs = "cr", k = k), data = rows, weights = size,
                                  family = families[[facts[3]]], method = "REML"))
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  writeBin(c(seconds, as.numeric(predict(model, test, type = "response"))), results)
}
close(results)
