"""Prompt formats: the same code renders a prompt in training and in inference."""
