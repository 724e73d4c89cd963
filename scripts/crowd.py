"""Write copies of built-in tasks with three more objects in the gaps between theirs: crowd.py FOLDER TASK..."""

import sys
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from lilo.tasks.catalog import ARENAS, CATEGORIES, category_of
from lilo.tasks.library import find_tasks
from lilo.tasks.task import Task

EXTRAS = "popcorn_9", "macaroni_and_cheese_9", "glazed_rim_porcelain_ramekin_9"


def crowded(task: Task) -> dict:
    written = task.model_dump(mode="json", exclude_defaults=True)
    middle = np.array([ARENAS[task.arena].base_x + 0.55, 0])
    spots = middle + np.mgrid[-0.25:0.3:0.01, -0.42:0.42:0.01].reshape(2, -1).T
    for extra in EXTRAS:
        for name, area in (*written["objects"].items(), *written.get("zones", {}).items()):
            if "x" in area:
                thing = CATEGORIES.get(category_of(name))
                room = 0.33 if thing and thing.fixture else 0.14 if thing and thing.parts else 0.1
                nearest = spots.clip(*np.transpose([area["x"], area["y"]]))
                spots = spots[np.linalg.norm(spots - nearest, axis=1) > room]
        x, y = spots[np.linalg.norm(spots - middle, axis=1).argmin()].round(2).tolist()
        written["objects"][extra] = {"x": [x, x + 0.001], "y": [y, y + 0.001]}
    return written


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, task in find_tasks(sys.argv[2:]).items():
        YAML().dump(crowded(task), folder / f"{name}.yaml")
