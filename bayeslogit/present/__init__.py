"""From a fit to a decision: sentences, charts and the report."""
