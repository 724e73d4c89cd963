import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from lilo.schemas.__main__ import FOLDER, MODELS, schema_of
from lilo.tasks.names import BUILT_IN
from stella import recipe

ROOT = Path(__file__).parents[2]
FILES = [
    *BUILT_IN.values(),
    *(recipe.RECIPES / f"{name}.yaml" for name in recipe.BUILT_IN),
    *sorted(ROOT.glob("examples/*.yaml")),
    *sorted(path for path in ROOT.glob("examples/robots/*.yaml") if "calibration" not in path.name),
    *sorted(ROOT.glob("tests/files/*/written/*.yaml")),
]


def shipped(kind):
    return json.loads((FOLDER / f"{kind}.json").read_text())


def faults(kind, text):
    return [
        error.message for error in Draft202012Validator(shipped(kind)).iter_errors(YAML(typ="safe").load(text) or {})
    ]


@pytest.mark.parametrize("kind", MODELS)
def test_a_schema_is_current_and_describes_each_key(kind):
    schema = shipped(kind)
    assert schema == schema_of(kind), "Run `python -m lilo.schemas`."
    Draft202012Validator.check_schema(schema)
    for section in (schema, *schema["$defs"].values()):
        assert [key for key, about in section["properties"].items() if not about.get("description")] == []


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_shipped_file_meets_its_schema(path):
    place = str(path.relative_to(ROOT))
    kind = next((kind for kind in ("calibration", "robot", "perception", "recipe") if kind in place), "task")
    assert faults(kind, path.read_text()) == []


@pytest.mark.parametrize(
    ("kind", "name", "old", "new"),
    [
        ("task", "task.yaml", "[0.3, 0.31]", "[30, 31]"),
        ("task", "task.yaml", "living_room", "lounge"),
        ("robot", "robot.yaml", "height:", "hieght:"),
        ("calibration", "robot.calibration.yaml", "1.570796", "90"),
        ("perception", "perception.yaml", "  milk:", "  mlk:"),
        ("recipe", "recipe.yaml", "soap", "adam"),
    ],
)
def test_a_schema_finds_a_mistake(written, kind, name, old, new):
    assert faults(kind, written.text(name).replace(old, new))
