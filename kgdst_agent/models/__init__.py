"""The models that read an exchange and return acts."""
