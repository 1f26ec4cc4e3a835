"""An append-only log that an outsider can verify. Nothing here is clinical."""
