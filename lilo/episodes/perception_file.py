"""What `--perception` names: `oracle`, `rgbd`, or a file that chooses the back ends and who verifies."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from lilo.documents import Strict, blaming, read_yaml
from lilo.errors import InputError, choose, unknown
from lilo.options import ORACLE, RGBD
from lilo.plugins import is_reference
from lilo.tasks.catalog import CATEGORIES
from perception.cameras import DEPTH_NOISE

NO_MESH = "none"


def _existing(path: Path, info: ValidationInfo) -> Path:
    """Not resolved: a virtual environment's Python is a link, and must be run by that name."""
    found = (Path(info.context or "") / path.expanduser()).absolute()
    if not found.exists():
        raise InputError(f"There is no {found}. Give a full path, or one from this file's folder.")
    return found


def _choice(what: str, *names: str) -> AfterValidator:
    return AfterValidator(lambda name: name if is_reference(name) else choose(what, name, [*names, "module:object"]))


Existing = Annotated[Path, AfterValidator(_existing)]
Kind = Annotated[str, AfterValidator(lambda kind: choose("kind of object", kind, CATEGORIES))]
Pixel = Annotated[float, Field(ge=0)]


class Examples(Strict):
    picture: Existing
    boxes: Annotated[dict[Kind, tuple[Pixel, Pixel, Pixel, Pixel]], Field(min_length=1)]


class YoloeSettings(Strict):
    weights: Existing
    prompts: dict[Kind, Annotated[str, Field(min_length=1, max_length=200)]] = {}
    embeddings: Existing | None = None
    examples: Examples | None = None
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _one_kind_of_prompt(self) -> Self:
        if self.examples and (self.prompts or self.embeddings):
            raise InputError("YOLOE takes either words or `examples`. Remove one.")
        return self


class FoundationPoseSettings(Strict):
    checkout: Existing
    python: Existing
    timeout: Annotated[float, Field(gt=0, le=3600)] = 120


class OwnMesh(Strict):
    file: Existing
    scale: Annotated[float, Field(gt=0)] = 1


class PerceptionFile(Strict):
    version: Literal[1]
    source: Annotated[str, _choice("source", RGBD, ORACLE)] = RGBD
    detector: Annotated[str, _choice("detector", "clusters", "yoloe")] = "clusters"
    pose_estimator: Annotated[str, _choice("pose estimator", "matching", "foundationpose")] = "matching"
    yoloe: YoloeSettings | None = None
    foundationpose: FoundationPoseSettings | None = None
    meshes: dict[Kind, OwnMesh | None] = {}
    depth_noise: Annotated[float, Field(ge=0.0001, le=0.01)] = DEPTH_NOISE
    verification: Annotated[
        str, AfterValidator(lambda name: choose("verification", name, ["automatic", "assisted", "operator"]))
    ] = "automatic"
    verifier: Annotated[str, _choice("verifier", "geometric")] = "geometric"

    @model_validator(mode="before")
    @classmethod
    def _meshes_spelled_out(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(meshes := data.get("meshes"), dict)):
            return data
        named = {kind: {"file": mesh} for kind, mesh in meshes.items() if isinstance(mesh, str)}
        return data | {"meshes": meshes | named | {kind: None for kind in named if meshes[kind] == NO_MESH}}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, key in (("yoloe", "detector"), ("foundationpose", "pose_estimator")):
            if (getattr(self, key) == name) != bool(getattr(self, name)):
                raise InputError(f"`{key}: {name}` and a `{name}` section go together. Give both, or neither.")
        for_cameras = self.model_fields_set & {"detector", "pose_estimator", "meshes", "depth_noise"}
        if self.source != RGBD and for_cameras:
            raise InputError(f"`{min(for_cameras)}` is for `source: {RGBD}`. Remove it, or change the source.")
        if self.verification == "operator" and self.verifier != "geometric":
            raise InputError("With `verification: operator`, no `verifier` is asked. Remove it, or write `assisted`.")
        for kind, mesh in self.meshes.items():
            category = CATEGORIES[kind]
            if any(part.door is not None or "turn_on" in part.wordings for part in category.parts.values()):
                raise InputError(f"meshes.{kind}: It has joints, so it needs its own model. Remove this line.")
            if mesh is None and (category.fixture or category.parts.keys() - {""}):
                raise InputError(
                    f"meshes.{kind}: Its regions are placed by its mesh. Give it one, or remove this line."
                )
        return self


def read_perception(name: str | Path) -> PerceptionFile:
    if name in (ORACLE, RGBD):
        return PerceptionFile(version=1, source=str(name))
    if not (path := Path(name).expanduser()).is_file():
        raise unknown("perception", str(name), [ORACLE, RGBD, *map(str, path.parent.glob("*.yaml"))])
    with blaming(path):
        document = read_yaml(path, "perception file", "docs/perception.md")
        return PerceptionFile.model_validate(document, context=path.parent)
