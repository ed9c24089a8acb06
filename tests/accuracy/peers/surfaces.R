# Usage: Rscript surfaces.R PROBLEMS RESULTS
# Both files are float64. In: count, then (rows, test rows, columns, k, x, y, test x) for each
# problem, by columns. Out, for each: the processor's seconds, and the predictions.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
problems <- file(arguments[1], "rb")
results <- file(arguments[2], "wb")
take <- function(count) readBin(problems, "double", count)

for (problem in seq_len(take(1))) {
  facts <- take(4)
  rows <- as.data.frame(matrix(take(facts[1] * facts[3]), facts[1]))
  smooth <- sprintf("y ~ te(%s, k = %d)", paste(names(rows), collapse = ", "), facts[4])
  rows$y <- take(facts[1])
  test <- as.data.frame(matrix(take(facts[2] * facts[3]), facts[2]))
  spent <- system.time(model <- gam(as.formula(smooth), data = rows, method = "REML"), FALSE)
  writeBin(c(spent[[1]] + spent[[2]], as.numeric(predict(model, test))), results)
}
close(results)
