"""Fitting a formula, the Fit record, its summaries and its file."""
