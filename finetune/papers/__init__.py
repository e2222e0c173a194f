"""The papers' examples and metrics, for training and `kgdst eval`. Nothing here needs torch."""
