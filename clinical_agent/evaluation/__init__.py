"""Measures a model on labelled cases, apart from the site's patients and audit log."""
