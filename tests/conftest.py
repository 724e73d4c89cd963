import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from lilo.library import find_tasks
from lilo.world import world_for

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session")
def kitchen_task():
    return find_tasks(["kitchen-organization"])["kitchen-organization"]


@pytest.fixture(scope="session")
def kitchen_world(kitchen_task):
    return world_for(kitchen_task)


@pytest.fixture
def kitchen(kitchen_world):
    """The simulator and its perception, freshly laid out."""
    simulator, _ = kitchen_world
    simulator.reset(0)
    simulator.settle()
    return kitchen_world


@pytest.fixture
def command(tmp_path):
    """Runs `lilo` as a user would, in an empty folder."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "lilo", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, **{"cwd": tmp_path, **options})

    return run
