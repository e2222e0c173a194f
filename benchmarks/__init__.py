"""Timings and measurements. Run each as `python -m benchmarks.NAME`."""
