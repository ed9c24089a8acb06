# Usage: Rscript mgcv.R MODEL REPEATS PROBLEMS RESULTS [PROBABILITY ...]
# Both files are float64. In: count, then (rows, test rows, k, x, y, test x) for each problem.
# Out, for each problem: best seconds, predictions, their standard errors, and a new reading's
# quantiles at each probability. A fit that fails gives NaN throughout.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
name <- arguments[1]
if (name %in% c("scam", "qgam")) suppressMessages(library(name, character.only = TRUE))
problems <- file(arguments[3], "rb")
results <- file(arguments[4], "wb")
probabilities <- as.numeric(arguments[-(1:4)])
take <- function(count) readBin(problems, "double", count)

fit <- function(rows, k) {
  formula <- y ~ s(x, bs = "cr", k = k)
  spread <- ~ s(x, bs = "cr", k = min(k, max(5, k %/% 3)))
  switch(name,
    gam = gam(formula, data = rows, method = "REML"),
    adaptive = gam(y ~ s(x, bs = "ad", k = k), data = rows, method = "REML"),
    bam = bam(formula, data = rows, discrete = TRUE),
    scam = scam(y ~ s(x, bs = "mpi", k = min(k, 20)), data = rows),
    # b is the least SD. The default, 0.01, is more than the quietest rows have.
    gaulss = gam(list(formula, spread), data = rows, family = gaulss(b = 1e-3), method = "REML"),
    scat = gam(formula, data = rows, family = scat(), method = "REML"),
    gamm = gamm(formula, data = rows, correlation = corAR1(), method = "REML")$gam,
    gamm_growing = gamm(formula, data = rows, correlation = corAR1(), method = "REML",
                        weights = varExp(form = ~x))$gam,
    qgam = mqgam(y ~ s(x, bs = "cr", k = k), data = rows, qu = c(0.5, probabilities))
  )
}

answers <- function(model, test) {
  if (name == "qgam") {  # it has no mean, so the median stands in
    median <- qdo(model, 0.5, predict, newdata = test, se.fit = TRUE)
    quantiles <- qdo(model, probabilities, predict, newdata = test)
    return(c(median$fit, median$se.fit, unlist(quantiles)))
  }
  found <- predict(model, test, type = "response", se.fit = TRUE)
  centre <- as.matrix(found$fit)[, 1]
  error <- as.matrix(found$se.fit)[, 1]
  if (length(probabilities) == 0) return(c(centre, error))
  reach <- switch(name,
    gam = outer(sqrt(error^2 + model$sig2), qt(probabilities, model$df.residual)),
    gaulss = outer(sqrt(error^2 + found$fit[, 2]^-2), qnorm(probabilities))
  )
  c(centre, error, centre + reach)
}

timed_answers <- function(rows, k, test) {
  seconds <- Inf
  for (run in seq_len(as.integer(arguments[2]))) {
    start <- Sys.time()
    model <- suppressWarnings(fit(rows, k))
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  c(seconds, answers(model, test))
}

for (problem in seq_len(take(1))) {
  sizes <- take(3)
  rows <- data.frame(x = take(sizes[1]), y = take(sizes[1]))
  test <- data.frame(x = take(sizes[2]))
  k <- min(sizes[3], length(unique(rows$x)))
  set.seed(1)
  numbers <- tryCatch(timed_answers(rows, k, test), error = function(error) {
    message(name, " failed on problem ", problem, ": ", conditionMessage(error))
    rep(NaN, 1 + nrow(test) * (2 + length(probabilities)))
  })
  writeBin(as.numeric(numbers), results)
}
close(results)
