"""Readers that turn each data set into labelled dialogues. Its quirks stay in its reader."""
