"""LIBERO's own 130 tasks and their stored initial states, read from its package without importing it."""

import pickle
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from lilo.tasks.names import STEP_LIMITS


@cache
def standard_tasks() -> dict[str, Path]:
    """Each task's BDDL file, by a name such as `libero-goal.turn-on-the-stove`."""
    spec = find_spec("libero")
    root = Path(next(iter(spec.submodule_search_locations or ()))) if spec else Path()
    return {
        f"{suite}.{path.stem.lower().replace('_', '-')}": path
        for suite in STEP_LIMITS
        for path in sorted((root / "libero" / "bddl_files" / suite.replace("-", "_")).glob("*.bddl"))
    }


def sentence(name: str) -> str:
    """LIBERO takes a task's sentence from its file's name, not from the file."""
    return re.sub(r"^.*\.([a-z-]+scene\d+-)?", "", name).replace("-", " ")


def step_limit(name: str) -> int:
    return STEP_LIMITS[name.partition(".")[0]]


def initial_states(name: str) -> np.ndarray:
    """(50, n), each LIBERO's flattened state."""
    scene = standard_tasks()[name]
    with ZipFile(scene.parents[2] / "init_files" / scene.parent.name / f"{scene.stem}.pruned_init") as archive:
        (member,) = (member for member in archive.namelist() if member.endswith("data.pkl"))
        return np.asarray(pickle.loads(archive.read(member)))  # the installed package's own file, never a user's
