"""One patient-record type, and its sources: imported files, a FHIR server and resources in memory."""
