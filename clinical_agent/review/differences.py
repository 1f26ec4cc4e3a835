"""Where two answers differ."""

from clinical_agent.agent.answer import Answer, Finding
from tools.values import Value


class Difference(Value):
    what: str
    before: str | None
    after: str | None


def differences(before: Answer, after: Answer, *, findings_only: bool = False) -> tuple[Difference, ...]:
    old, new = (_parts(answer, findings_only) for answer in (before, after))
    return tuple(
        Difference(what=what, before=old.get(what), after=new.get(what))
        for what in {**old, **new}
        if old.get(what) != new.get(what)
    )


def _parts(answer: Answer, findings_only: bool) -> dict[str, str]:
    parts = {"status": answer.status, **_findings(answer.findings, "")}
    if findings_only:
        return parts
    kidney = answer.kidney.model_dump(include={"egfr", "crcl", "equation", "stage"}) if answer.kidney else {}
    lists = {
        "warnings": [f"{each.code} {each.drug or ''}".strip() for each in answer.warnings],
        "missing": [each.code for each in answer.missing],
        "sources": [each.id for finding in answer.findings for each in finding.citations],
        "passages": [each.id for each in answer.passages],
        "explanation": [answer.explanation or ""],
        "decided by": [answer.decided_by],
    }
    return {
        **parts,
        **{name: str(value) for name, value in kidney.items() if value is not None},
        **_findings(answer.alternatives, "alternative "),
        **{name: text for name, items in lists.items() if (text := ", ".join(items))},
    }


def _findings(findings: tuple[Finding, ...], prefix: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for finding in findings:
        name = prefix + " for ".join(filter(None, (finding.drug, finding.indication)))
        for what, value in ((f"{name}: verdict", finding.verdict), (f"{name}: advice", finding.advice)):
            parts[what] = f"{parts[what]} / {value}" if what in parts else value
    return parts
