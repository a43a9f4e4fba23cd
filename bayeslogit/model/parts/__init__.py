"""The kinds of term. Each owns its names, priors, constraint and draws."""
