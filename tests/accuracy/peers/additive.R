# Usage: Rscript additive.R REPEATS FOLDER ...
# A folder holds "train" (CSV with a column y), "test", and "model": the family, then the rising
# columns, one a line. Out, in "results" as float64: the best seconds, then the predictions.
suppressMessages({library(mgcv); library(scam)})
arguments <- commandArgs(trailingOnly = TRUE)

term <- function(name, train, rising) {
  distinct <- length(unique(train[[name]]))
  if (is.factor(train[[name]]) || distinct < 4) name
  else sprintf('s(%s, bs = "%s", k = %d)', name, if (name %in% rising) "mpi" else "cr", min(20, distinct))
}

fit <- function(train, family, rising) {
  formula <- reformulate(sapply(setdiff(names(train), "y"), term, train, rising), "y")
  if (length(rising)) scam(formula, family = family, data = train)
  else bam(formula, family = family, data = train, discrete = TRUE)
}

for (folder in arguments[-1]) {
  train <- read.csv(file.path(folder, "train"), stringsAsFactors = TRUE)
  test <- read.csv(file.path(folder, "test"))
  wanted <- readLines(file.path(folder, "model"))
  seconds <- c()
  while (length(seconds) < as.integer(arguments[1]) && sum(seconds) < 2) {
    start <- Sys.time()
    model <- suppressWarnings(fit(train, wanted[1], wanted[-1]))
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  predictions <- as.numeric(predict(model, test, type = "response"))
  writeBin(c(min(seconds), predictions), file.path(folder, "results"))
}
