"""One patient-record type and the sources that yield it."""
