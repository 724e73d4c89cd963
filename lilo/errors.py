"""Errors for what users type."""

from collections.abc import Collection
from difflib import SequenceMatcher


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def unknown(what: str, name: str, valid: Collection[str], known: Collection[str] = ()) -> InputError:
    """An error that offers the nearest valid names. Those that are `known` exist, but may not be valid here."""
    problem = f"{name!r} cannot be the {what}" if name in known else f"Unknown {what} {name!r}"
    if not valid:
        return InputError(f"{problem}; there are none to choose from here.")
    typed = name[:100].lower()
    nearest = sorted(valid, key=lambda other: (-SequenceMatcher(None, other.lower(), typed).ratio(), other))
    return InputError(f"{problem}. Nearest valid names: {', '.join(nearest if len(nearest) <= 5 else nearest[:3])}.")


def choose(what: str, name: str, valid: Collection[str], known: Collection[str] = ()) -> str:
    if name not in valid:
        raise unknown(what, name, valid, known)
    return name
