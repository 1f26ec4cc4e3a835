"""What leaves the log, and the account of it for one patient."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Engine

from audit.events import RUNS_LISTED, Entry
from audit.exports.export import Export, ExportFormat, ExportRequest, start_export
from audit.exports.selection import ExportFilter
from audit.report import Access, patient_report
from audit.verification import Progress
from clinical_agent.caller import Caller
from clinical_agent.errors import BadRequestError
from clinical_agent.service import Service

_MAX_CHARACTERS = 500


@dataclass(frozen=True)
class Disclosures:
    service: Service
    engine: Engine

    async def export(
        self,
        caller: Caller,
        format: ExportFormat,
        purpose: str,
        recipient: str,
        filter: ExportFilter,
        patient_id: str | None = None,
        progress: Progress | None = None,
    ) -> Export:
        """The purpose is masked. The recipient is logged as given, since the account must name them."""
        for name, text in (("purpose", purpose), ("recipient", recipient)):
            if not 0 < len(text.strip()) <= _MAX_CHARACTERS:
                raise BadRequestError(f"An export needs a {name}, of at most {_MAX_CHARACTERS} characters.")
        if filter.since and filter.until and filter.since >= filter.until:
            raise BadRequestError("The period must start before it ends.")
        patient = await self.service.find_patient(caller, patient_id) if patient_id else None
        if patient:
            filter = replace(filter, patient=self.service.pseudonym(patient))
        masking = self.service.runner.masker.session(patient)
        request = ExportRequest(
            format, masking.mask(purpose), recipient.strip(), caller.actor, caller.address, filter
        )
        return await asyncio.to_thread(start_export, self.service.log, request, progress)

    async def report(
        self, caller: Caller, patient_id: str, since: datetime | None = None, until: datetime | None = None
    ) -> list[Access]:
        """Who asked about a patient, who read it and who received it. Making the report is itself a read."""
        pseudonym = self.service.pseudonym(await self.service.find_patient(caller, patient_id))
        accesses = await asyncio.to_thread(patient_report, self.engine, pseudonym, since, until)
        entry = Entry(RUNS_LISTED, {"address": caller.address, "report": True})
        await self.service.log.append(entry, actor=caller.actor, patient=pseudonym)
        return accesses
