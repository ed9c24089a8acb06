# Usage: Rscript additive.R FAMILY TRAIN TEST RESULTS
# The tables are CSV with a column y. Out, as float64: the best seconds, then the predictions.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[2], stringsAsFactors = TRUE)
test <- read.csv(arguments[3])

term <- function(name) {
  distinct <- length(unique(train[[name]]))
  if (is.factor(train[[name]]) || distinct < 4) name
  else sprintf('s(%s, bs = "cr", k = %d)', name, min(20, distinct))
}
formula <- reformulate(sapply(setdiff(names(train), "y"), term), "y")

seconds <- c()
while (length(seconds) < 5 && sum(seconds) < 2) {
  start <- Sys.time()
  model <- suppressWarnings(bam(formula, family = arguments[1], data = train, discrete = TRUE))
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(c(min(seconds), as.numeric(predict(model, test, type = "response"))), arguments[4])
