"""An observation as JSON: by reference for the log, which keeps each source once, or in full for a model."""

import json

from clinical_agent.agent import advice
from clinical_agent.agent.steps import Observation
from clinical_agent.agent.wording import wording
from guidelines.passage import Passage
from guidelines.rule import Regimen
from guidelines.rulebook import CitedRule
from guidelines.vocabulary import VERDICTS
from tools.guideline_search import Found


def observation_json(observation: Observation, *, in_full: bool = False) -> str:
    if not isinstance(observation, Found):
        fields = observation.model_dump_json(exclude_defaults=True)[1:]
        return f'{{"tool":"{observation.tool}"{"" if fields == "}" else ","}{fields}'
    rules = [_rule(cited) if in_full else cited.id for cited in observation.rules]
    passages = [
        each.model_dump(mode="json", exclude_none=True) if in_full else each.id
        for each in observation.passages
    ]
    found = {
        "drugs": observation.drugs,
        "rules": rules,
        "passages": passages,
        "searched_text": observation.searched_text,
    }
    return json.dumps({"tool": observation.tool, **found}, ensure_ascii=False, separators=(",", ":"))


def source_json(found: CitedRule | Passage) -> str:
    """A rule or a passage as a model reads it."""
    if isinstance(found, Passage):
        view = {"passage": found.model_dump(mode="json", exclude_none=True, exclude={"url"})}
    else:
        view = {"rule": _rule(found)}
    return json.dumps(view, ensure_ascii=False, separators=(",", ":"))


def _table(regimen: Regimen) -> str:
    """Verdicts are given by the names that a model must use."""
    words = wording("en")
    table = advice.table_text(regimen, words).strip()
    for verdict in VERDICTS:
        table = table.replace(f": {words.term(verdict)}.", f": {verdict}.")
    return table


def _rule(cited: CitedRule) -> dict[str, object]:
    words, rule = wording("en"), cited.rule
    regimens = [
        {
            "for": ", ".join([*regimen.routes, regimen.form, *regimen.indications]),
            "source": f"{rule.source_of(regimen).title}, {regimen.section}, {rule.source_of(regimen).date}",
            "table": _table(regimen),
            "notes": advice.regimen_notes(rule, regimen, words),
        }
        for regimen in rule.regimen
    ]
    return {"id": cited.id, "drug": rule.drug, "regimens": regimens}
