"""Score a tracker on labelled dialogues. Nothing here needs torch."""
