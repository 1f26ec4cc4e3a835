"""The loop, its step types, the answer check and the answer's text."""
