"""Observations as JSON. A search's names its rules and passages by id, and each has a form of its own."""

import json

from clinical_agent.agent import advice
from clinical_agent.agent.steps import Observation
from clinical_agent.agent.wording import wording
from guidelines.passage import Passage
from guidelines.rule import Regimen
from guidelines.rulebook import CitedRule
from guidelines.vocabulary import VERDICTS
from tools.guideline_search import Found

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def observation_json(observation: Observation) -> str:
    if not isinstance(observation, Found):
        fields = observation.model_dump_json(exclude_defaults=True)[1:]
        return f'{{"tool":"{observation.tool}"{"" if fields == "}" else ","}{fields}'
    return compact_json(
        {
            "tool": observation.tool,
            "drugs": observation.drugs,
            "rules": [cited.id for cited in observation.rules],
            "passages": [passage.id for passage in observation.passages],
            "searched_text": observation.searched_text,
        }
    )


def source_json(found: CitedRule | Passage) -> str:
    """A rule or a passage as a model reads it."""
    if isinstance(found, Passage):
        return compact_json({"passage": found.model_dump(mode="json", exclude_none=True, exclude={"url"})})
    rule = found.rule
    regimens = [
        {
            "for": ", ".join([*regimen.routes, regimen.form, *regimen.indications]),
            "source": f"{rule.source_of(regimen).title}, {regimen.section}, {rule.source_of(regimen).date}",
            "table": _table(regimen),
            "notes": advice.regimen_notes(rule, regimen, wording("en")),
        }
        for regimen in rule.regimen
    ]
    return compact_json({"rule": {"id": found.id, "drug": rule.drug, "regimens": regimens}})


def _table(regimen: Regimen) -> str:
    """Verdicts are given by the names that a model must use."""
    words = wording("en")
    table = advice.table_text(regimen, words).strip()
    for verdict in VERDICTS:
        table = table.replace(f": {words.term(verdict)}.", f": {verdict}.")
    return table
