"""Prior distributions, and how stated priors meet parameters."""
