"""The tidybayes verbs."""
