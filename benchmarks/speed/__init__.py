"""The parts of `python -m benchmarks`. Each is a module whose `rows(options)` yields a table."""
