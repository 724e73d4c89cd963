"""The scenes that training data comes from: a few objects at random places and yaws, and skills to practise singly."""

import itertools
from dataclasses import dataclass

import numpy as np

from lilo.tasks.catalog import ARENAS
from lilo.tasks.sequences import parse_skill
from lilo.tasks.task import Task
from perception.boxes import corners
from perception.poses import UP, Pose, make_pose, turn
from perception.scene import Body, Scene
from skills.kinds import Skill


@dataclass(frozen=True)
class Drill:
    scenes: int  # how many times it is built in one pass over the drills
    supports: str
    steps: list[str]
    start: str = ""
    toppled: float = 0  # the share of picks whose object lies on its side


def _moves(verb: str, target: str, objects: str) -> list[str]:
    return [step for name in objects.split() for step in (f"pick {name}_1", f"{verb} {name}_1 {target}")]


def _basket(scenes: int, objects: str) -> Drill:
    return Drill(scenes, "basket_1", _moves("place_in", "basket_1_contain_region", objects), toppled=0.2)


def _drawer(scenes: int, level: str, objects: str) -> Drill:
    drawer = f"wooden_cabinet_1_{level}_region"
    steps = [*_moves("place_in", drawer, objects), *2 * [f"close {drawer}"]]
    return Drill(scenes, "wooden_cabinet_1", steps, f"open {drawer}")


# LIBERO sinks a cabinet into the study's table, which jams a drawer, and a stove into the floor, which jams its knob.
_ARENAS = ["kitchen", "living_room", "tabletop", "floor"]
_JAMS_IN = {"flat_stove_1": "floor"}
_BOWL, _PAN, _SHELF = "akita_black_bowl", "chefmate_8_frypan", "wooden_two_layer_shelf_1"
_LEVELS = "top", "middle", "bottom"
_DRILLS = [
    _basket(3, "alphabet_soup tomato_sauce cream_cheese butter"),
    _basket(1, "chocolate_pudding ketchup milk orange_juice"),
    _basket(1, "bbq_sauce salad_dressing new_salad_dressing chocolate_pudding"),
    Drill(2, "plate_1", _moves("place_on", "plate_1", f"{_BOWL} porcelain_mug white_yellow_mug red_coffee_mug")),
    Drill(2, f"{_BOWL}_2", _moves("place_on", f"{_BOWL}_2", f"{_BOWL} cream_cheese")),
    Drill(
        2,
        "flat_stove_1",
        ["turn_on flat_stove_1", *_moves("place_on", "flat_stove_1_cook_region", f"moka_pot moka_pot {_PAN}")],
    ),
    _drawer(3, "bottom", _BOWL),
    _drawer(2, "top", f"{_BOWL} butter"),
    _drawer(1, "middle", f"{_BOWL} cream_cheese"),
    Drill(1, "", _moves("place_on", "zone", "chocolate_pudding porcelain_mug white_yellow_mug white_bowl")),
    Drill(1, "plate_1", _moves("place_beside", "plate_1", "milk ketchup chocolate_pudding")),
    Drill(1, "wooden_tray_1", _moves("place_in", "wooden_tray_1_contain_region", f"{_BOWL} ketchup orange_juice")),
    Drill(
        2,
        "wooden_cabinet_1",
        [
            *(f"open wooden_cabinet_1_{level}_region" for level in _LEVELS),
            *_moves("place_on", "wooden_cabinet_1_top_side", f"{_BOWL} wine_bottle"),
        ],
    ),
    Drill(
        1,
        "flat_stove_1 plate_1 cream_cheese_1",
        ["turn_off flat_stove_1", "turn_off flat_stove_1", "push plate_1 zone", "push cream_cheese_1 zone"],
        "turnon flat_stove_1",
    ),
    Drill(
        1,
        "microwave_1",
        [*_moves("place_in", "microwave_1_heating_region", "white_yellow_mug"), *2 * ["close microwave_1"]],
        "open microwave_1",
    ),
    Drill(1, "microwave_1", [*2 * ["open microwave_1"], *_moves("place_on", "microwave_1_top_side", "bbq_sauce")]),
    Drill(1, "wine_rack_1", _moves("place_on", "wine_rack_1_top_region", "wine_bottle wine_bottle")),
    Drill(
        1,
        "desk_caddy_1",
        [
            step
            for side in ("left", "right", "front", "back")
            for step in _moves("place_in", f"desk_caddy_1_{side}_contain_region", "black_book")
        ],
    ),
    Drill(
        1,
        _SHELF,
        [
            *_moves("place_on", f"{_SHELF}_top_side", f"{_PAN} yellow_book"),
            *_moves("place_in", f"{_SHELF}_top_region", f"{_PAN} yellow_book black_book"),
            *_moves("place_under", f"{_SHELF}_bottom_region", _PAN),
        ],
    ),
]
_PASS = [drill for repeat in range(max(each.scenes for each in _DRILLS)) for drill in _DRILLS if repeat < drill.scenes]
_PASS += [  # joints are learned more slowly than picks and places
    Drill(1, "flat_stove_1", 9 * ["turn_on flat_stove_1"]),
    Drill(1, "wooden_cabinet_1", 2 * [f"open wooden_cabinet_1_{level}_region" for level in _LEVELS]),
    Drill(1, "flat_stove_1", 3 * ["turn_off flat_stove_1"], "turnon flat_stove_1"),
    Drill(1, "microwave_1", 2 * ["open microwave_1"]),
    Drill(1, "microwave_1", 2 * ["close microwave_1"], "open microwave_1"),
]


def make_drill(index: int, rng: np.random.Generator) -> tuple[Drill, Task, list[list[Skill]]]:
    """A scene, and its exercises: one skill, or a pick and the place that needs it."""
    drill = _PASS[index % len(_PASS)]
    picked = (step.split()[1] for step in drill.steps if step.startswith("pick"))
    names = dict.fromkeys([*drill.supports.split(), *picked])
    arena = str(rng.choice(_ARENAS))
    arena = _ARENAS[0] if arena in map(_JAMS_IN.get, names) else arena
    x, y = rng.uniform([ARENAS[arena].base_x + 0.42, -0.25], [ARENAS[arena].base_x + 0.58, 0.15]).tolist()
    task = Task.model_validate(
        {
            "version": 1,
            "instruction": "practise",
            "arena": arena,
            "objects": {name: {"x": (0, 0), "y": (0.25 * i - 0.5,) * 2} for i, name in enumerate(names)},
            "zones": {"zone": {"x": (x, x + 0.1), "y": (y, y + 0.1)}},
            "start": [drill.start] if drill.start else [],
        }
    )
    skills = [parse_skill(step, task.layout) for step in drill.steps]
    starts = [(position, skill) for position, skill in enumerate(skills) if not skill.carried]
    return drill, task, [skills[position : position + 1 + skill.picks] for position, skill in starts]


def toppled(body: Body, rng: np.random.Generator) -> Pose:
    """The body's pose on one of its four sides, just over where it stands."""
    axes = body.pose[:3, :3].T
    level = axes[np.argsort(abs(axes[:, 2]))[rng.integers(2)]]
    rotation = turn(rng.choice([-1, 1]) * np.pi / 2 * level)
    depth = ((corners(body.shape) - body.pose[:3, 3]) @ rotation[2]).min()
    return make_pose([*body.pose[:2, 3], body.bounds[0][2] + 0.001 - depth], rotation @ axes.T)


def random_layout(scene: Scene, base: np.ndarray, rng: np.random.Generator) -> dict[str, tuple[float, float, float]]:
    """For each body, an x and a y in front of the robot's `base`, and a change of yaw. No footprints overlap."""
    footprints = {}
    for name, body in scene.bodies.items():
        points = corners(body.shape) - body.pose[:3, 3]
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        footprints[name] = middle, np.linalg.norm((points - middle)[:, :2], axis=1).max()
    count = len(footprints)
    for crowding in itertools.count():
        reaches, bearings, yaws = rng.uniform([0.4, -0.75, -np.pi], [0.75, 0.8, np.pi], (count, 3)).T
        centres = base[:2] + reaches[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
        radii = np.array([radius for _, radius in footprints.values()])
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1) - radii[:, None] - radii
        if (gaps[np.triu_indices(count, 1)] > 0.01 - 2e-5 * crowding).all():  # a circle overstates a long body
            break
    return {
        name: (*(centre - (turn(yaw * UP) @ middle)[:2]), yaw)
        for (name, (middle, _)), centre, yaw in zip(footprints.items(), centres, yaws, strict=True)
    }
