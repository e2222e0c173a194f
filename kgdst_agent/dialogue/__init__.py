"""What is said, what it does, and the state that it leads to."""
