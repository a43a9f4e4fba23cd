"""The gate that every claim passes, and mending a fit that it refuses."""
