"""Imputing missing predictors by chained equations that agree with the model."""
