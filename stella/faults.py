"""Saying what is wrong with a file that a person wrote, and where, in one line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from stella.errors import StellaError
from stella.names import unknown_name

Place = tuple[str | int, ...]  # keys and list positions, from the top of a document
Lines = dict[Place, int]

_PLAIN_NUMBER = "Write a plain number, with a decimal point and no unit."
_REASONS = {  # by pydantic's type of error, where its own words are Python's and not YAML's
    "missing": "It is missing. Add it.",
    "list_type": "Give a list, with `- ` before each line.",
    "tuple_type": "Give numbers in brackets, as in [0.1, 0.2].",
    "dict_type": "Give lines of `name: value`.",
    "string_type": "Give text, in quotes if it has a colon or is a number.",
    "float_parsing": _PLAIN_NUMBER,
    "float_type": _PLAIN_NUMBER,
    "int_parsing": "Write a whole number, with no commas and no unit.",
    "too_long": "It is over the limit of {max_length} entries. Remove some.",
    "string_too_long": "It is over the limit of {max_length} characters. Shorten it.",
}


def marked(error: ValueError, *place: str | int, line: int | None = None) -> ValueError:
    """The error, now known to be about a place within what is being checked, or about a line."""
    marks = vars(error)
    marks.update(place=(*place, *marks.get("place", ())), line=marks.get("line") or line)
    return error


@contextmanager
def at(*place: str | int, line: int | None = None) -> Iterator[None]:
    """Mark any error from the block."""
    try:
        yield
    except ValueError as error:
        marked(error, *place, line=line)
        raise


@contextmanager
def blaming(source: object, lines: Mapping[Place, int], kind: type[ValueError] = StellaError) -> Iterator[None]:
    """Turn a fault in the block into one error of this `kind`: the source, the line, the place and the reason."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        place = (*fault["loc"], *getattr(fault.get("ctx", {}).get("error"), "place", ()))
        raise kind(_sentence(source, _line_of(place, lines), place, explain(fault))) from None
    except (StellaError, kind) as error:
        place = getattr(error, "place", ())
        raise kind(_sentence(source, getattr(error, "line", None) or _line_of(place, lines), place, error)) from None


def explain(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in words for someone who writes YAML."""
    facts = fault.get("ctx", {})
    match fault["type"], fault["input"], fault["loc"][-1:]:
        case "literal_error", str(name), _:
            return unknown_name("choice", name, re.findall(r"'(.*?)'", facts["expected"]))
        case "too_long", _, _ if facts["field_type"] == "Tuple":
            return f"Give {facts['max_length']} numbers, and write decimals with a point, not a comma."
        case "missing", _, [int()]:
            return "It has too few numbers. Put a comma between each two."
        case known, _, _ if known in _REASONS:
            return _REASONS[known].format(**facts)
    return fault["msg"].removeprefix("Value error, ").removesuffix(".") + "."


def _line_of(place: Place, lines: Mapping[Place, int]) -> int | None:
    """That of the place or, if it is not written out, of what holds it."""
    return next((lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in lines), None)


def _sentence(source: object, line: int | None, place: Place, reason: object) -> str:
    keys = ".".join(part[:64] for part in place if isinstance(part, str) and part != "[key]")
    return " ".join(
        ": ".join(str(part) for part in (source, line and f"line {line}", keys, reason) if part).splitlines()
    )
