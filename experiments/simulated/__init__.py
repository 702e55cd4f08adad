"""Evidence with a known truth, for tests, experiments and benchmarks."""
