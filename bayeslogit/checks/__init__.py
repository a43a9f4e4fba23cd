"""Checks of priors before a fit and of the model after it."""
