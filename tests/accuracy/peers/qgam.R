# Usage: Rscript qgam.R PROBLEMS RESULTS
# Both files are float64. In: count, then (rows, test rows, k, probability, whether the noise is
# even, x, y, test x) for each problem. Out, for each problem: seconds, and the predictions.
suppressMessages(library(qgam))
arguments <- commandArgs(trailingOnly = TRUE)
problems <- file(arguments[1], "rb")
results <- file(arguments[2], "wb")
take <- function(count) readBin(problems, "double", count)

for (problem in seq_len(take(1))) {
  settings <- take(5)
  rows <- data.frame(x = take(settings[1]), y = take(settings[1]))
  test <- data.frame(x = take(settings[2]))
  k <- settings[3]
  formula <- y ~ s(x, bs = "cr", k = k)
  if (!settings[5]) formula <- list(formula, ~ s(x, bs = "cr"))
  set.seed(1)
  start <- Sys.time()
  fit <- function(formula) suppressWarnings(qgam(formula, data = rows, qu = settings[4]))
  # Where it does not converge, it has a second try with its defaults.
  capture.output(model <- tryCatch(fit(formula), error = function(error) fit(y ~ s(x))))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.numeric(c(seconds, predict(model, test))), results)
}
close(results)
