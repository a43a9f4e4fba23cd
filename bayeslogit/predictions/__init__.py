"""Predictions for rows, streamed a block at a time."""
