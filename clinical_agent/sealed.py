"""What masking takes from a run, as it is sealed into the log, and how the one who asked gets it back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import TypeAdapter

from clinical_agent.agent.answer import Answer, Finding
from clinical_agent.agent.text import render
from tools.chart import Chart
from tools.records.record import Patient, PatientRecord
from tools.stated import Stated

_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")


@dataclass(frozen=True, slots=True)
class SealedQuestion:
    """Sealed when the run starts, so that a run that is cut off can still be revealed."""

    question: str
    as_of: datetime
    patient: Patient | None
    stated: Stated


@dataclass(frozen=True, slots=True)
class SealedRecord:
    """Sealed when the run ends. `restorable` leaves out the placeholders of what a model made up."""

    record: PatientRecord | None = None
    placeholders: Mapping[str, str] = field(default_factory=dict)
    restorable: tuple[str, ...] = ()
    measured_at: Mapping[str, datetime] = field(default_factory=dict)
    age: float | None = None


SEALED_QUESTION = TypeAdapter(SealedQuestion)
SEALED_RECORD = TypeAdapter(SealedRecord)


def take_record(
    chart: Chart | None, answer: Answer | None, placeholders: Mapping[str, str], given: str
) -> SealedRecord:
    """`given` is the masked text that came from the question and the record."""
    restorable = tuple(placeholder for placeholder in placeholders if placeholder in given)
    if chart is None:
        return SealedRecord(None, placeholders, restorable)
    inputs = answer.inputs if answer else ()
    times = {each.name: at for each in inputs if (at := chart.time_of(each.name, each.origin))}
    return SealedRecord(chart.record, placeholders, restorable, times, chart.age)


def restored(answer: Answer, as_of: datetime, sealed: SealedRecord, pharmacy_contact: str | None) -> Answer:
    def unmasked(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text)

    def with_name(finding: Finding) -> Finding:
        return finding.model_copy(update={"drug": unmasked(finding.drug)}) if "[" in finding.drug else finding

    values = {placeholder: sealed.placeholders[placeholder] for placeholder in sealed.restorable}
    inputs = tuple(
        each.model_copy(
            update={"value": sealed.age}
            if each.value == "90+"
            else {"measured_at": sealed.measured_at.get(each.name)}
        )
        for each in answer.inputs
    )
    kidney = answer.kidney and answer.kidney.model_copy(
        update={"measured_at": sealed.measured_at.get("creatinine")}
    )
    answer = answer.model_copy(
        update={
            "as_of": as_of,
            "inputs": inputs,
            "kidney": kidney,
            "findings": tuple(map(with_name, answer.findings)),
            "explanation": answer.explanation and unmasked(answer.explanation),
            "unrecognised": tuple(map(unmasked, answer.unrecognised)),
        }
    )
    return answer.model_copy(update={"text": render(answer, pharmacy_contact)})
