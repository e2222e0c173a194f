"""`kgdst chat` and `kgdst test`: talking to an assistant, and replaying what was said."""
