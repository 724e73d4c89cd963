import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from lilo.episodes.perception_file import PerceptionFile
from lilo.rigs.mounts import Calibration
from lilo.rigs.robot_file import RobotFile
from lilo.tasks.task import Task
from stella.recipe import Recipe

FOLDER = Path(__file__).parent
MODELS: dict[str, type[BaseModel]] = {
    "task": Task,
    "robot": RobotFile,
    "calibration": Calibration,
    "perception": PerceptionFile,
    "recipe": Recipe,
}


class _Untitled(GenerateJsonSchema):
    """A field's title would only repeat its key."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(kind: str) -> dict[str, Any]:
    return {"$schema": _Untitled.schema_dialect, **MODELS[kind].model_json_schema(schema_generator=_Untitled)}


if __name__ == "__main__":
    for kind in MODELS:
        (FOLDER / f"{kind}.json").write_text(json.dumps(schema_of(kind), indent=1) + "\n")
