"""Reads lab tables, with one result a row."""
