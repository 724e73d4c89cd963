"""franky-sim's UDP socket binds to every interface, so whatever starts it runs in a network namespace of its own."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import open3d
import pytest
from scipy.spatial import ConvexHull

from lilo.runs.folder import RunFolder
from robots.franka.model import HAND, franka
from robots.franka.virtual import ISOLATE


def isolated(*arguments):
    result = subprocess.run(
        [*ISOLATE.split(), sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_driver_on_franky_sim():
    isolated("pytest", "-qx", "-p", "no:cacheprovider", Path(__file__).with_name("on_franky_sim.py"))


@pytest.mark.slow
def test_the_demo_backtracks_and_ends_within_2_mm_of_each_approach_pose(examples, tmp_path):
    robot = "--robot", examples / "robots" / "virtual-franka.yaml"
    isolated("lilo", "run", examples / "two-boxes.yaml", *robot, "--disturb", "drop", "--no-video", "--out", tmp_path)
    (episode,) = RunFolder(tmp_path).read().episodes
    assert any(attempt.backtracked for attempt in episode.attempts)
    assert len(episode.approach_errors) >= 5
    assert max(episode.approach_errors) < 0.002


@pytest.mark.parametrize("link", [f"link{index}" for index in range(7)])
def test_each_planned_shape_holds_the_real_link_within_a_few_millimetres(link):
    mesh = open3d.io.read_triangle_mesh(str(files("franky_sim") / "assets" / "meshes" / f"{link}_coll.stl"))
    faces = ConvexHull(franka("fr3").arm(HAND, np.eye(4)).hulls[link]).equations
    assert (np.asarray(mesh.vertices) @ faces[:, :3].T + faces[:, 3]).max() < 0.005
