"""Writes imported records, inside the one transaction of an import."""
