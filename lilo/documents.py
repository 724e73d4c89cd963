"""Reading the YAML files that users write, with errors that say where the fault is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from lilo.errors import InputError, choose

MAX_FILE_BYTES = 128 * 1024
_REMEDIES = {  # by pydantic's type of error, where its own words are Python's and not YAML's
    "missing": "It is missing. Add it.",
    "list_type": "Give a list, with `- ` before each line.",
    "tuple_type": "Give numbers in brackets, as in [0.1, 0.2].",
    "dict_type": "Give lines of `name: value`.",
    "model_type": "Give lines of `name: value`.",
    "string_type": "Give text, in quotes if it has a colon or is a number.",
}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            choose("key", str(key), [field.alias or name for name, field in cls.model_fields.items()])
        return data


def read_yaml(path: Path, kind: str, page: str) -> dict[str, Any]:
    """`kind` is what it should be, such as "task file", and `page` describes that."""
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, ValueError, TypeError) as error:
        line = f"line {mark.line + 1}: " if (mark := getattr(error, "problem_mark", None)) else ""
        problem = " ".join(str(getattr(error, "problem", error)).split())[:200]
        raise InputError(f"{line}{problem}. Fix the YAML, and save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"It is nested too deeply. A {kind} has four levels.") from None
    if not isinstance(document, dict):
        raise InputError(f"It is not a {kind}. It needs lines of `name: value`: see {page}.")
    return document


@contextmanager
def blaming(path: Path, remedies: Mapping[str, str] | None = None) -> Iterator[None]:
    """Turn what is wrong with a file into one line that starts with its path."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024} KB. Check that it is the right file.")
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        reason = {**_REMEDIES, **(remedies or {})}.get(first["type"], first["msg"].removeprefix("Value error, "))
        if place == "version" and first["type"] == "literal_error":
            reason = "This lilo reads only version 1. Write `version: 1`."
        raise InputError(f"{path}: {place + ': ' if place else ''}{reason}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
