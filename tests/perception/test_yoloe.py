"""The package is taken from the folder that LILO_YOLOE names, if it is not installed. Its weights are untrained."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from perception.errors import PerceptionError
from perception.yoloe import _ENVIRONMENT, Yoloe


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    if not (os.environ.get("LILO_YOLOE") or find_spec("ultralytics")):
        pytest.skip("needs ultralytics")
    folder, script = tmp_path_factory.mktemp("yoloe"), Path(__file__).with_name("yoloe_session.py")
    path = os.pathsep.join(filter(None, map(os.environ.get, ("PYTHONPATH", "LILO_YOLOE"))))
    environment = {key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"}  # it would notice
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=environment | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"ran": (folder / "ran").exists()}


@pytest.mark.parametrize("prompt", ["words", "embeddings", "examples"])
def test_each_kind_of_prompt_gives_named_masks_from_a_bgr_picture(session, prompt):
    result = session[prompt]
    assert result["kinds"] and set(result["kinds"]) <= {"butter", "plate"}
    assert result["points"] > 0 and result["once"] and result["red_last"]


def test_a_kind_is_prompted_by_its_label_unless_the_file_has_other_words(session):
    assert session["encoded"] == ["a stick of butter", "plate"]


def test_mistakes_are_named(session):
    assert "no prompt for milk" in session["no prompt"] and "butter is not a box" in session["bad box"]
    assert "Install Ultralytics' CLIP" in session["no text encoder"] or find_spec("clip")


def test_it_reports_nothing_installs_nothing_and_runs_nothing_from_a_weights_file(session):
    assert not session["reports usage"] and not session["reached out"]
    assert "cannot load" in session["harmful"] and not session["ran"]


def test_without_the_package_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | _ENVIRONMENT)
    monkeypatch.setitem(sys.modules, "ultralytics", None)
    with pytest.raises(PerceptionError, match=r"`yoloe` extra.*install.*ultralytics"):
        Yoloe(Path("any.pt"), {}, None, None, 0.1)
