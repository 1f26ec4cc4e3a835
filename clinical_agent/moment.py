"""Reads `as_of`."""

from datetime import UTC, date, datetime, time

from clinical_agent.errors import BadRequestError


def read_moment(text: str, *, day_end: bool = True) -> datetime:
    """ISO 8601, in UTC unless it says otherwise. A date alone means the end of that day, so its results count."""
    text = text.strip()
    try:
        if len(text) <= len("2026-12-25"):
            return datetime.combine(date.fromisoformat(text), time(23, 59, 59) if day_end else time(), UTC)
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadRequestError(
            "A time must be in ISO 8601, such as 2026-12-25 or 2026-12-25T09:00:00Z."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
