"""What `--perception` names: `oracle`, `rgbd`, or a file that chooses the back ends and who verifies."""

import os.path
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from lilo.errors import InputError, choose, unknown
from lilo.options import ORACLE, RGBD
from lilo.plugins import is_reference
from lilo.tasks.catalog import CATEGORIES, Category
from perception.cameras import DEPTH_NOISE
from stella.documents import ANY_CASE, NearbyPath, Strict, Version, files_beside, in_units, locate, opened
from stella.faults import at, marked

NO_MESH = "none"


def _existing(path: Path) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - pathlib's may raise
        raise InputError(f"There is no {path}. Give a full path, or one from this file's folder.")
    return path


def _choice(what: str, *names: str) -> AfterValidator:
    valid = [*names, "module:object"]
    return AfterValidator(lambda name: name if is_reference(name) else choose(what, name.lower(), valid))


def _spelled_out(mesh: Any) -> Any:
    return mesh if not isinstance(mesh, str) else None if mesh.lower() == NO_MESH else {"file": mesh}


Existing = Annotated[NearbyPath, AfterValidator(_existing)]
Kind = Annotated[
    str,
    AfterValidator(lambda kind: choose("kind of object", kind, CATEGORIES)),
    WithJsonSchema({"type": "string", "enum": sorted(CATEGORIES)}),
]
Pixel = Annotated[float, Field(ge=0), in_units("pixels")]


class Examples(Strict):
    """Visual prompts."""

    picture: Existing = Field(description="A picture that shows every kind of object in the scene.")
    boxes: dict[Kind, tuple[Pixel, Pixel, Pixel, Pixel]] = Field(
        min_length=1, description="For each kind, [left, top, right, bottom] in pixels."
    )


class YoloeSettings(Strict):
    """The YOLOE detector."""

    weights: Existing = Field(description="A `-seg.pt` file.")
    prompts: dict[Kind, Annotated[str, Field(min_length=1, max_length=200)]] = Field(
        default={}, description="Words for a kind of object, in place of its label."
    )
    embeddings: Existing | None = Field(default=None, description="An `.npz` of those words, already encoded.")
    examples: Examples | None = Field(default=None, description="Visual prompts, in place of words.")
    threshold: float = Field(default=0.1, gt=0, lt=1, description="The least confidence of a detection.")

    @model_validator(mode="after")
    def _one_kind_of_prompt(self) -> Self:
        if self.examples and (self.prompts or self.embeddings):
            raise InputError("YOLOE takes either words or `examples`. Remove one.")
        return self


class FoundationPoseSettings(Strict):
    """The FoundationPose estimator."""

    checkout: Existing = Field(description="Its repository's folder.")
    python: Existing = Field(description="The Python that it is installed in.")
    timeout: Annotated[float, Field(gt=0, le=3600), in_units("seconds")] = Field(
        default=120, description="Seconds to wait for an answer."
    )


class OwnMesh(Strict):
    """A mesh with z up."""

    file: Existing = Field(description="A `.glb`, `.obj`, `.ply` or `.stl` file.")
    scale: float = Field(default=1, gt=0, description="Metres to each of its units.")


MeshChoice = Annotated[OwnMesh | None, BeforeValidator(_spelled_out, json_schema_input_type=OwnMesh | str | None)]


class PerceptionFile(Strict):
    """The back ends of perception, and who verifies."""

    version: Version
    source: Annotated[str, _choice("source", RGBD, ORACLE)] = Field(
        default=RGBD, description="Where the scene comes from: rgbd, oracle, or module:object."
    )
    detector: Annotated[str, _choice("detector", "clusters", "yoloe")] = Field(
        default="clusters", description="What finds objects: clusters, yoloe, or module:object."
    )
    pose_estimator: Annotated[str, _choice("pose estimator", "matching", "foundationpose")] = Field(
        default="matching", description="What gives their poses: matching, foundationpose, or module:object."
    )
    yoloe: YoloeSettings | None = Field(default=None, description="For `detector: yoloe`.")
    foundationpose: FoundationPoseSettings | None = Field(
        default=None, description="For `pose_estimator: foundationpose`."
    )
    meshes: dict[Kind, MeshChoice] = Field(
        default={}, description="For a kind of object: a file, {file, scale}, or none."
    )
    depth_noise: Annotated[float, Field(ge=0.0001, le=0.01), in_units("metres")] = Field(
        default=DEPTH_NOISE, description="The standard deviation of the cameras' depth at 1 m, in metres."
    )
    verification: Annotated[Literal["automatic", "assisted", "operator"], ANY_CASE] = Field(
        default="automatic", description="Who judges a skill: the verifier, an operator when that is unsure, or always."
    )
    verifier: Annotated[str, _choice("verifier", "geometric")] = Field(
        default="geometric", description="geometric, or module:object."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, key in (("yoloe", "detector"), ("foundationpose", "pose_estimator")):
            if (getattr(self, key) == name) != bool(getattr(self, name)):
                fault = InputError(f"`{key}: {name}` and a `{name}` section go together. Give both, or neither.")
                raise marked(fault, name if getattr(self, name) else key)
        for_cameras = self.model_fields_set & {"detector", "pose_estimator", "meshes", "depth_noise"}
        if self.source != RGBD and (key := min(for_cameras, default="")):
            raise marked(InputError(f"`{key}` is for `source: {RGBD}`. Remove it, or change the source."), key)
        if self.verification == "operator" and self.verifier != "geometric":
            fault = InputError("With `verification: operator`, no `verifier` is asked. Remove it, or write `assisted`.")
            raise marked(fault, "verifier")
        for kind, mesh in self.meshes.items():
            with at("meshes", kind):
                _check_mesh(CATEGORIES[kind], mesh)
        return self


def _check_mesh(category: Category, mesh: OwnMesh | None) -> None:
    if any(part.door is not None or "turn_on" in part.wordings for part in category.parts.values()):
        raise InputError("It has joints, so it needs its own model. Remove this line.")
    if mesh is None and (category.fixture or category.parts.keys() - {""}):
        raise InputError("Its regions are placed by its mesh. Give it one, or remove this line.")


def read_perception(name: str | Path) -> PerceptionFile:
    if name in (ORACLE, RGBD):
        return PerceptionFile(version=1, source=str(name))
    if not (path := locate(name)).is_file():
        raise unknown("perception", str(name), [ORACLE, RGBD, *files_beside(path)])
    with opened(path, InputError) as document:
        return PerceptionFile.model_validate(document, context=path.parent)
