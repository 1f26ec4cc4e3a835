"""Hands part of the log to someone outside: as a provable bundle, a spreadsheet or FHIR resources."""
