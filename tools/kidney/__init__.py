"""Equations, staging and stability, as pure functions."""
