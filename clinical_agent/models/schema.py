"""A pydantic model's JSON schema, in the subset that every server accepts.

Lengths and ranges are left out, as servers refuse them. They are enforced when the reply is read.
"""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


def strict_schema(shape: type[BaseModel]) -> Schema:
    root = shape.model_json_schema()
    return _strict(root, root.get("$defs", {}))


def words_of(schema: Schema) -> frozenset[str]:
    """Its field names and fixed values."""
    fields = schema.get("properties", {})
    inner = [*fields.values(), *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return frozenset(fields).union(schema.get("enum", ()), *map(words_of, inner))


def _strict(node: Schema, definitions: Schema) -> Schema:
    if "$ref" in node:
        return _strict(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if choices := node.get("oneOf") or node.get("anyOf"):
        return {"anyOf": [_strict(choice, definitions) for choice in choices]}
    if "properties" in node:
        fields = {name: _strict(field, definitions) for name, field in node["properties"].items()}
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
    if "items" in node:
        return {"type": "array", "items": _strict(node["items"], definitions)}
    if values := [node["const"]] if "const" in node else node.get("enum"):
        return {"type": node["type"], "enum": values}
    return {"type": node["type"]}
