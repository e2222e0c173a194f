"""Data readers, training recipes and metrics."""
