"""What the files that people write have in common: how they are found, opened and checked."""

import os.path
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from stella.errors import StellaError
from stella.faults import Lines, blaming, explain, marked
from stella.names import unknown_name
from stella.yaml_reading import MAX_FILE_BYTES, TOO_LARGE, from_yaml

VERSION = 1
YAML_SUFFIXES = (".yaml", ".yml")
Version = Annotated[Literal[1], Field(description="The version of this file's format.")]
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def other_version(found: object) -> str:
    remedy = "Upgrade lilo" if isinstance(found, int) and found > VERSION else f"Write `version: {VERSION}`"
    return f"It has format version {found!r:.20}, and this lilo reads only version {VERSION}. {remedy}."


class Strict(BaseModel):
    """A file or a section of one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(data, dict):
            raise StellaError(f"Give lines of `name: value`, for names such as {', '.join(keys[:5])}.")
        if "version" in keys and data.get("version", VERSION) != VERSION:  # first, as a later one may have new keys
            raise marked(StellaError(other_version(data["version"])), "version")
        for key in data:
            if key not in keys:
                raise marked(StellaError(unknown_name("key", key, keys)), key)
        return data


def in_units(unit: str) -> WrapValidator:
    """Name a number's unit in whatever is said against it."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            raise StellaError(f"{explain(error.errors()[0])} Give it in {unit}.") from None

    return WrapValidator(check)


def locate(name: str | Path, folder: str | Path | None = None) -> Path:
    """A path as typed, from `folder`. Its accents may be stored composed or, if it came from a Mac, decomposed."""
    spellings = str(name), *(unicodedata.normalize(form, str(name)) for form in ("NFC", "NFD"))
    paths = [Path(folder or "", os.path.expanduser(each)) for each in spellings]  # noqa: PTH111 - pathlib's may raise
    return next(filter(os.path.exists, paths), paths[0])


def files_beside(path: Path, suffixes: Collection[str] = YAML_SUFFIXES) -> list[str]:
    """What a mistyped path may have been meant for."""
    return [str(other) for other in path.parent.glob("*") if other.suffix.lower() in suffixes]


# From the folder that is the validation's context. Not resolved: a virtual environment's Python must stay a link.
NearbyPath = Annotated[Path, AfterValidator(lambda path, info: locate(path, info.context).absolute())]


@contextmanager
def opened(
    path: Path, kind: type[ValueError] = StellaError, parse: Callable[[bytes, Lines], Any] = from_yaml
) -> Iterator[Any]:
    """A file's content. What is wrong with it, here or in the block, becomes one error of this `kind`."""
    lines: Lines = {}
    with blaming(path, lines, kind), path.open("rb") as file:
        if len(content := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise StellaError(f"{TOO_LARGE}. Check that it is the right file.")
        if not content.strip():
            raise StellaError("It is empty. Check that it was saved.")
        document = parse(content, lines)
        yield {} if document is None else document
