"""Kinds of outcome. Each family owns its likelihood, score, simulation and expectation."""
