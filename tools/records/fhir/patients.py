"""Reads a Patient, with everything on it that could identify them."""

from collections.abc import Iterable
from datetime import tzinfo

from guidelines.vocabulary import Sex
from tools.records.facts import moment
from tools.records.fhir import models
from tools.records.fhir.times import day_of, start_of
from tools.records.record import Patient

_SEXES: dict[str, Sex] = {"female": "female", "male": "male"}
# HL7 table 0203: social security, driving licence, passport, tax and social beneficiary numbers.
_NOT_RECORD_NUMBERS = ("ss", "dl", "ppn", "tax", "sb")


def read_patient(resource: models.Patient, patient_id: str, source: str, zone: tzinfo) -> Patient:
    """The name in use comes first in `names`, and the record number first in `numbers`."""
    contacts, extensions = resource.contact, resource.extension
    names = [
        *sorted(resource.name, key=lambda name: name.use not in ("official", "usual", "")),
        *(contact.name for contact in contacts),
        *(extension.value_human_name for extension in extensions),
        *(models.Name(text=each.value_string) for each in extensions if "name" in each.url.lower()),
    ]
    addresses = [
        *resource.address,
        *(contact.address for contact in contacts),
        *(extension.value_address for extension in extensions),
        *(models.Address(text=each.value_string) for each in extensions if "birthplace" in each.url.lower()),
    ]
    identifiers = [*resource.identifier, *(extension.value_identifier for extension in extensions)]
    telecom = [*resource.telecom, *(point for contact in contacts for point in contact.telecom)]
    died = start_of(resource.deceased_date_time, zone)
    return Patient(
        source=source,
        id=patient_id,
        sex=_SEXES.get(resource.gender.lower()),
        birth_date=day_of(resource.birth_date),
        deceased=resource.deceased_boolean or bool(resource.deceased_date_time),
        deceased_at=None if died is None else moment(died),
        names=_distinct(text for name in names for text in (" ".join([*name.given, name.family]), name.text)),
        numbers=_distinct([*record_numbers(resource), *(identifier.value for identifier in identifiers)]),
        contacts=_distinct(point.value for point in telecom),
        addresses=_distinct(
            text
            for each in addresses
            for text in (each.text, *each.line, each.city, each.district, each.postal_code)
        ),
    )


def record_numbers(resource: models.Patient) -> tuple[str, ...]:
    """The identifiers by which a patient may be looked up. Many servers give them no type."""
    return _distinct(
        identifier.value
        for identifier in sorted(resource.identifier, key=lambda each: not each.type.is_any("mr", "mrn"))
        if not identifier.type.is_any(*_NOT_RECORD_NUMBERS) and not identifier.system.endswith("us-ssn")
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, texts))))
