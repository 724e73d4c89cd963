"""Answering a mistyped name with the nearest valid ones."""

from collections.abc import Collection
from difflib import SequenceMatcher

_COMPARED = 100  # characters


def unknown_name(what: str, name: str, valid: Collection[str], known: Collection[str] = ()) -> str:
    """Names that are `known` exist, but may not be valid here."""
    problem = f"{name!r} cannot be the {what}" if name in known else f"Unknown {what} {name[:_COMPARED]!r}"
    if not valid:
        return f"{problem}; there are none to choose from here."
    typed = name[:_COMPARED].lower()
    nearest = sorted(valid, key=lambda other: (-SequenceMatcher(None, other.lower(), typed).ratio(), other))
    return f"{problem}. Nearest valid names: {', '.join(nearest if len(nearest) <= 5 else nearest[:3])}."
