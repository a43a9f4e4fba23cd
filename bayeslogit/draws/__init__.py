"""Predictions from a fit, tidy draws and their summaries."""
