"""Planners propose steps. None runs a tool or writes an answer."""
