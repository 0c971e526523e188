"""Time and peak memory as the input grows: ``python -m benchmarks.scale``."""
