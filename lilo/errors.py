"""Errors for what users type."""

from collections.abc import Collection
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def unknown(what: str, name: str, valid: Collection[str]) -> InputError:
    """An error for a name that does not exist, offering the nearest ones that do."""
    if not valid:
        return InputError(f"Unknown {what} {name!r}; there are none to choose from here.")
    nearest = get_close_matches(name[:100].lower(), valid, n=5 if len(valid) <= 5 else 3, cutoff=0)
    return InputError(f"Unknown {what} {name!r}. Nearest valid names: {', '.join(nearest)}.")


def choose(what: str, name: str, valid: Collection[str]) -> str:
    if name not in valid:
        raise unknown(what, name, valid)
    return name
