"""Labelled conversations that are made up from a schema alone."""
