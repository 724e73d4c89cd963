"""Errors that users can put right. Each message is one line that names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class StellaError(ValueError):
    """Bad input, a file that is not what it should be, or a service that did not answer properly."""


@contextmanager
def reading(what: object, remedy: str) -> Iterator[None]:
    """Turns whatever someone else's data makes a parser raise into one line."""
    try:
        yield
    except StellaError:
        raise
    except Exception as error:
        cause = _first_fault(error) if isinstance(error, ValidationError) else " ".join(str(error).split())[:300]
        missing = "missing " if isinstance(error, KeyError) else ""
        raise StellaError(f"Cannot use {what} ({missing}{cause}). {remedy}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}".removeprefix(": ").replace("Value error, ", "")
