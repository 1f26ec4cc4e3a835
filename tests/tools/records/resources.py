"""Small FHIR resources about an invented patient."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from tools.records.fhir.assembly import Assembly
from tools.records.fhir.reader import Reader

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
SNOMED = "http://snomed.info/sct"
_ids = count(1)


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def patient(id="p1", number="00123", **fields):
    return {
        "resourceType": "Patient",
        "id": id,
        "identifier": [{"type": {"coding": [{"code": "MR"}]}, "system": "urn:example:mrn", "value": number}],
        "name": [{"family": "Example", "given": ["Ada"]}],
        "gender": "female",
        "birthDate": "1950-03-04",
        **fields,
    }


def resource(kind, subject="p1", **fields):
    about = "patient" if kind == "AllergyIntolerance" else "subject"
    whole = {
        "resourceType": kind,
        "id": f"r{next(_ids)}",
        about: {"reference": f"Patient/{subject}"},
        **fields,
    }
    return {name: value for name, value in whole.items() if value is not None}


def concept(code, system="http://loinc.org"):
    return {"coding": [{"system": system, "code": code}]}


def observation(value=1.0, days=1, loinc="2160-0", unit="mg/dL", **fields):
    defaults = {
        "status": "final",
        "code": concept(loinc),
        "effectiveDateTime": ago(days),
        "valueQuantity": {"value": value, "unit": unit},
    }
    return resource("Observation", **defaults | fields)


def potassium(value, days):
    return observation(value, days, "2823-3", "mmol/L")


def condition(text, **fields):
    return resource("Condition", **{"code": {"text": text}} | fields)


def allergy(text, **fields):
    return resource("AllergyIntolerance", **{"code": {"text": text}} | fields)


def order(text, **fields):
    drug = {"medicationCodeableConcept": {"text": text}} if text else {}
    return resource("MedicationRequest", **{"status": "active", "intent": "order", **drug} | fields)


def procedure(text, days, **fields):
    defaults = {"status": "completed", "code": {"text": text}, "performedDateTime": ago(days)}
    return resource("Procedure", **defaults | fields)


def medication(id, text):
    return {"resourceType": "Medication", "id": id, "code": {"text": text}}


def bundle(*resources, **fields):
    entries = [{"resource": each} for each in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries, **fields}


def write_ndjson(path, resources):
    path.write_text("".join(json.dumps(each) + "\n" for each in resources))
    return path


def values(record, test="creatinine"):
    return [result.value for result in record.results if result.test == test]


def record_from_resources(resources, patient_id, as_of, code_map, *, source, incomplete=()):
    """The record as it is assembled in memory, for a live server and for prefetch."""
    assembly = Assembly(Reader(code_map, source), set(incomplete))
    for each in resources:
        assembly.add(each)
    return assembly.record(assembly.patient(patient_id), as_of)
