"""Reads FHIR R4 resources, wherever they came from."""
