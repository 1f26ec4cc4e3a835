"""Drug names, dosing rules and searchable documents. Nothing here knows a patient."""
