# Writes model_matrices.json: simulated rows, and R's design matrix for each right-hand side.
library(splines)
set.seed(1)
d <- data.frame(
  x = round(rnorm(36), 2), z = round(runif(36, 1, 9), 1), k = rep(1:4, 9),
  f = rep(c("a", "b", "c"), 12), b = rep(c(TRUE, FALSE), each = 18)
)
sides <- c(
  "as.factor(k)", "relevel(factor(f), ref = 'b')", "relevel(factor(k), 3)", "relevel(as.factor(k), '2') * x",
  "factor(f, levels = c('c', 'a', 'b'))", "factor(k, levels = 4:1, labels = c('w', 'x', 'y', 'z'))",
  "cut(z, c(0, 3, 6, Inf))", "cut(z, 3)", "cut(k, c(1, 2, 4), include.lowest = TRUE)",
  "cut(z, breaks = seq(0, 9, by = 3), labels = c('lo', 'mid', 'hi'), right = FALSE)",
  "relevel(cut(z, c(0, 3, 6, 9)), ref = 2)", "ifelse(x > 0, z, 0)", "ifelse(f == 'a', 'yes', 'no')",
  "pmin(z, 5) + pmax(x, 0, z - 7)", "I(f %in% c('a', 'c'))", "I(k %in% 2:3)", "I(!(x > 0) & z > 3)",
  "f + x %in% f", "I(b == TRUE)", "(x > 0)", "log(z, base = 2)", "log(z, 10)", "round(z, 0) + floor(x)",
  "I(k %% 2L)", "as.numeric(b)", "scale(x, scale = FALSE)", "scale(z, center = FALSE)",
  "scale(z, center = 5, scale = 2)", "scale(z, TRUE, TRUE)", "I(x - mean(x, na.rm = TRUE))",
  "splines::ns(z, df = 3)", "ns(z, 1)", "ns(z, knots = c(3, 6), Boundary.knots = c(2, 8))", "ns(x, 4)",
  "splines::bs(z, knots = c(3, 6))", "bs(z, knots = 5, degree = 1)", "poly(x, 2, raw = T)", "poly(x, degree = 2)"
)
list_of <- function(values) paste0("[", paste(values, collapse = ", "), "]")
quoted <- function(text) paste0('"', gsub('"', '\\\\"', text), '"')
matrices <- vapply(sides, function(side) {
  m <- model.matrix(as.formula(paste("~", side)), d)[, -1, drop = FALSE]
  columns <- paste0(quoted(colnames(m)), ": ", apply(signif(m, 9), 2, list_of), collapse = ", ")
  paste0(quoted(side), ": {", columns, "}")
}, "")
rows <- vapply(d, function(v) list_of(if (is.character(v)) quoted(v) else tolower(v)), "")
writeLines(c(
  paste0('{"rows": {', paste0(quoted(names(d)), ": ", rows, collapse = ", "), "},"),
  paste0('"matrices": {', paste(matrices, collapse = ",\n"), "}}")
), "model_matrices.json")
