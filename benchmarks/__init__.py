"""Speed benchmarks and simulation studies. docs/speed.md and docs/verification.md hold their results."""
