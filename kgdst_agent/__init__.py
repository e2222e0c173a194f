"""Typed dialogue state for your own functions."""
