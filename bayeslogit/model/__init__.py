"""From a formula and a frame to arrays."""
