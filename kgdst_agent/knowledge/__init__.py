"""Schema knowledge and documents, kept in Chroma."""
