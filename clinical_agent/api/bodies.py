"""What request bodies share."""

from pydantic import ConfigDict, JsonValue


def example(**fields: JsonValue) -> ConfigDict:
    """A body that refuses unknown fields, as a misspelt one would be silently ignored, with an example for the docs."""
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [fields]})
