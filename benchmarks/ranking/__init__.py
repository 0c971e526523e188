"""Every model and peer on the same splits of ABIDE: ``python -m benchmarks.ranking``."""
