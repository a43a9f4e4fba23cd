"""The posterior density and the samplers. Works on arrays and knows nothing of a Fit."""
