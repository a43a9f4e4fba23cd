# Rscript peers.R brms|rstanarm|glmer data.csv formula family
# Prints a line of JSON. Compiling is left out of the time, and only bulk ESS counts.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
grouped <- grepl("|", arguments[3], fixed = TRUE)
seconds_for <- function(work) unname(system.time(work)["elapsed"])
report <- function(result) cat("\n", jsonlite::toJSON(result, auto_unbox = TRUE, digits = 8), "\n", sep = "")

if (package == "glmer") {
  suppressMessages(library(lme4))
  estimate <- function() seconds_for(glmer(formula, data, family = binomial()))
  first <- estimate()
  report(list(seconds = if (first > 10) first else estimate()))
  quit()
} else if (package == "rstanarm") {
  suppressMessages(library(rstanarm))
  fitter <- if (grouped) stan_glmer else stan_glm
  fit_for <- function(iter) fitter(
    formula, data, family = binomial(), prior = normal(0, 1), prior_intercept = normal(0, 1.5),
    QR = TRUE, cores = 2, refresh = 0, seed = 1, iter = iter
  )
  suppressWarnings(fit_for(10))
  seconds <- seconds_for(fit <- fit_for(2000))
  draws <- as.array(fit)
  draws <- draws[, , !startsWith(dimnames(draws)[[3]], "b["), drop = FALSE]
} else {
  makevars <- tempfile()
  writeLines("CXX17FLAGS += -DTBB_INTERFACE_NEW -O3 -march=native", makevars)
  Sys.setenv(R_MAKEVARS_USER = makevars)
  suppressMessages(library(brms))
  priors <- prior(normal(0, 1.5), class = Intercept) + prior(normal(0, 1), class = b)
  if (grouped) priors <- priors + prior(exponential(1), class = sd)
  family <- brmsfamily(arguments[4])
  if (arguments[4] == "cumulative") data$y <- ordered(data$y)
  compiled <- suppressMessages(brm(formula, data, family, prior = priors, chains = 0, silent = 2))
  suppressWarnings(update(compiled, chains = 1, iter = 10, refresh = 0, recompile = FALSE))
  seconds <- seconds_for(fit <- update(compiled, chains = 4, iter = 2000, cores = 2, refresh = 0, seed = 1, recompile = FALSE))
  draws <- as_draws_array(fit, variable = "^(b|bs|sd|sds|cor)_", regex = TRUE)
}
result <- list(seconds = seconds, ess = min(apply(draws, 3, posterior::ess_bulk)))

if (package == "brms") {
  # The straight part of s() is another parameter here than in bayeslogit.
  if (!grepl(" s(", arguments[3], fixed = TRUE)) result$means <- sort(unname(fixef(fit)[, "Estimate"]))
  if ("performance" %in% names(data)) {
    suppressMessages(library(tidybayes))
    grid <- expand.grid(customer_rate = seq(-2, 1.5, length.out = 41), performance = levels(data$performance))
    tidy <- function() {
      long <- add_epred_draws(grid, fit)
      mean_qi(long, .epred)
      compare_levels(dplyr::group_by(long, customer_rate, performance), .epred, by = performance)
    }
    result$tidy <- min(replicate(3, seconds_for(tidy())))
    result$loo <- min(replicate(3, seconds_for(loo(fit))))
  }
}
report(result)
