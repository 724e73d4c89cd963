"""The scenes that training data comes from: a few objects at random places and yaws, and skills to practise singly."""

import numpy as np

from lilo.catalog import ARENAS
from lilo.sequences import parse_skill
from lilo.task import Task
from perception.boxes import corners
from perception.poses import UP, turn
from perception.scene import Scene
from skills.kinds import Skill

_BASKET, _DRAWER = "basket_1_contain_region", "wooden_cabinet_1_bottom_region"


def _moves(verb: str, target: str, *objects: str) -> list[str]:
    return [step for name in objects for step in (f"pick {name}", f"{verb} {name} {target}")]


# Each drill's supports, then its skills.
_DRILLS = [
    (["basket_1"], _moves("place_in", _BASKET, "alphabet_soup_1", "tomato_sauce_1", "cream_cheese_1", "butter_1")),
    (
        ["plate_1", "akita_black_bowl_2"],
        _moves("place_on", "plate_1", "akita_black_bowl_1", "porcelain_mug_1", "white_yellow_mug_1")
        + _moves("place_on", "akita_black_bowl_2", "akita_black_bowl_1"),
    ),
    (
        ["flat_stove_1"],
        [
            "turn_on flat_stove_1",
            *_moves("place_on", "flat_stove_1_cook_region", "moka_pot_1"),
            *_moves("place_on", "zone", "chocolate_pudding_1"),
        ],
    ),
    # At most yaws of the cabinet its drawer cannot be pushed, so closing is tried more often.
    (["wooden_cabinet_1"], _moves("place_in", _DRAWER, "akita_black_bowl_1") + 3 * [f"close {_DRAWER}"]),
    (["basket_1"], _moves("place_in", _BASKET, "chocolate_pudding_1", "ketchup_1", "milk_1", "orange_juice_1")),
]
DRILL_COUNT = len(_DRILLS)


def make_drill(index: int, rng: np.random.Generator) -> tuple[Task, list[list[Skill]]]:
    """A scene, and its exercises: an articulation, or a pick and the place that needs it."""
    supports, steps = _DRILLS[index % DRILL_COUNT]
    names = dict.fromkeys([*supports, *(step.split()[1] for step in steps if step.startswith("pick"))])
    x, y = rng.uniform([-0.15, -0.3], [-0.05, 0.2]).tolist()
    task = Task.model_validate(
        {
            "version": 1,
            "instruction": "practise",
            "arena": list(ARENAS)[index // DRILL_COUNT % 2],
            "objects": {name: {"x": (0, 0), "y": (0.2 * i - 0.4,) * 2} for i, name in enumerate(names)},
            "zones": {"zone": {"x": (x, x + 0.1), "y": (y, y + 0.1)}},
            "start": [f"open {_DRAWER}"] if "wooden_cabinet_1" in names else [],
        }
    )
    skills = [parse_skill(step, task.layout) for step in steps]
    starts = [(position, skill) for position, skill in enumerate(skills) if not skill.carried]
    return task, [skills[position : position + 1 + skill.picks] for position, skill in starts]


def random_layout(scene: Scene, base: np.ndarray, rng: np.random.Generator) -> dict[str, tuple[float, float, float]]:
    """For each body, an x and a y in front of the robot's `base`, and a change of yaw. No footprints overlap."""
    footprints = {}
    for name, body in scene.bodies.items():
        points = corners(body.shape) - body.pose[:3, 3]
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        footprints[name] = middle, np.linalg.norm((points - middle)[:, :2], axis=1).max()
    while True:
        count = len(footprints)
        reaches, bearings, yaws = rng.uniform([0.4, -0.75, -np.pi], [0.72, 0.75, np.pi], (count, 3)).T
        centres = base[:2] + reaches[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
        radii = np.array([radius for _, radius in footprints.values()])
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1) - radii[:, None] - radii
        if (gaps[np.triu_indices(count, 1)] > 0.01).all():
            return {
                name: (*(centre - (turn(yaw * UP) @ middle)[:2]), yaw)
                for (name, (middle, _)), centre, yaw in zip(footprints.items(), centres, yaws, strict=True)
            }
