"""Measurements. `python -m benchmarks` times the product; run the others as `benchmarks.NAME`."""
