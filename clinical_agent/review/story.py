"""An event's body as one line that a person can read."""

from collections.abc import Mapping
from typing import Any


def describe_action(action: Mapping[str, Any]) -> str:
    match action["tool"]:
        case "lab_lookup":
            return f"lab_lookup: {', '.join(action['tests'])}"
        case "guideline_search":
            return f"guideline_search: {action['query']}" + (
                f" ({action['drug']})" if action.get("drug") else ""
            )
        case "finish":
            verdicts = ", ".join(f"{finding['drug']} {finding['verdict']}" for finding in action["findings"])
            return f"finish: {verdicts or 'no findings'}"
    return str(action["tool"])


def describe_observation(observation: Mapping[str, Any]) -> str:
    match observation["tool"]:
        case "lab_lookup":
            return _lookup(observation)
        case "egfr_calculator":
            return _kidney(observation)
        case "guideline_search":
            rules, passages = observation["rules"], observation["passages"]
            found = [
                f"rules {', '.join(rules)}" if rules else "no rule",
                passages and f"passages {', '.join(passages)}",
            ]
            return "; ".join(filter(None, found))
    return f"{observation['code']}: {observation['summary']}"


def _lookup(lookup: Mapping[str, Any]) -> str:
    latest: dict[str, str] = {}
    for each in lookup.get("results", ()):
        when = "stated" if each["origin"] == "stated" else f"{each['days_before']} days before"
        value = f"{each.get('comparator', '')}{each['value']:g}"
        latest.setdefault(each["test"], f"{each['test']} {value} {each['unit']} ({when})")
    age = str(lookup.get("age", "")).removesuffix(".0")
    parts = [
        ", ".join(filter(None, (lookup.get("sex"), age and f"age {age}"))),
        ", ".join(latest.values()) or "no results",
        lookup.get("dialysis") and f"dialysis: {lookup['dialysis']}",
        *(
            f"{name}: {', '.join(lookup[name])}"
            for name in ("conditions", "medications", "allergies", "incomplete")
            if name in lookup
        ),
    ]
    return "; ".join(filter(None, parts))


def _kidney(kidney: Mapping[str, Any]) -> str:
    others = ", ".join(f"{each['method']} {each['value']}" for each in kidney.get("other_estimates", ()))
    parts: list[Any] = [
        f"eGFR {kidney['egfr']} ({kidney['equation']}, {kidney['stage']})" if "egfr" in kidney else "no eGFR",
        "crcl" in kidney and f"clearance {kidney['crcl']} ({kidney['crcl_weight']})",
        others and f"other estimates: {others}",
        "lacking" in kidney and f"lacking: {', '.join(kidney['lacking'])}",
        "warnings" in kidney
        and f"warnings: {', '.join(dict.fromkeys(each['code'] for each in kidney['warnings']))}",
    ]
    return "; ".join(filter(None, parts))


def describe(kind: str, body: Mapping[str, Any] | None) -> str:
    if body is None:
        return "(erased)"
    match kind:
        case "question" | "thought":
            return str(body["text"])
        case "action":
            return describe_action(body["action"]) + (
                " (fetched by the check)" if body["origin"] == "check" else ""
            )
        case "observation":
            return describe_observation(body["observation"])
        case "check":
            return " ".join(body["problems"]) or "passed"
        case "run.finished":
            return str(body["outcome"])
    return ", ".join(f"{name}: {_flat(value)}" for name, value in body.items() if value and name != "sealed")


def _flat(value: object) -> str:
    if isinstance(value, Mapping):
        return "(" + ", ".join(f"{name} {each}" for name, each in value.items() if each is not None) + ")"
    return str(value)
