"""Calls to a language model: the wire formats, the budgets, and what the log keeps of each call."""
