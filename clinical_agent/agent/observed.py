"""An observation as JSON: by reference for the log, which keeps each source once, or in full for a model."""

import json

from clinical_agent.agent import advice
from clinical_agent.agent.steps import Observation
from clinical_agent.agent.wording import wording
from guidelines.rulebook import CitedRule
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


def _rule(cited: CitedRule) -> dict[str, object]:
    words, rule = wording("en"), cited.rule
    regimens = [
        {
            "for": ", ".join([*regimen.routes, regimen.form, *regimen.indications]),
            "source": f"{rule.source_of(regimen).title}, {regimen.section}, {rule.source_of(regimen).date}",
            "table": advice.table_text(regimen, words).strip(),
            "notes": advice.regimen_notes(rule, regimen, words),
        }
        for regimen in rule.regimen
    ]
    return {"id": cited.id, "drug": rule.drug, "regimens": regimens}
