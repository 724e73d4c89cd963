"""Errors for what users type."""

from collections.abc import Collection

from stella.names import unknown_name


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def unknown(what: str, name: str, valid: Collection[str], known: Collection[str] = ()) -> InputError:
    return InputError(unknown_name(what, name, valid, known))


def choose(what: str, name: str, valid: Collection[str], known: Collection[str] = ()) -> str:
    if name not in valid:
        raise unknown(what, name, valid, known)
    return name


def one_line(error: BaseException) -> str:
    """For an error that does not explain itself."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]
