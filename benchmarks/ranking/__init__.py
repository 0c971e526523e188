"""Every model on the same splits of ABIDE: ``python -m benchmarks.ranking``."""
