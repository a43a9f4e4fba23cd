"""Frames, levels, and every guess about what a column is."""
