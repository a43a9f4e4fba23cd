"""A model's variables, settings and coefficients in words, for checks, refusals and sentences."""
