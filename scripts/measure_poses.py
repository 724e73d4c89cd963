"""How well a first look finds objects in random scenes: python scripts/measure_poses.py [--scenes 500] [--seed 0]

Each set of 12 objects is laid out many times: at any yaw, some toppled, some touching, some in or on others, and with
drawers, doors and knobs anywhere in their ranges. Times are processor time, without drawing the pictures.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.optimize import linear_sum_assignment

from lilo.episodes.world import knowledge, rig, world_for
from lilo.learning.drills import toppled
from lilo.tasks.catalog import CATEGORIES, category_of
from lilo.tasks.task import Task
from perception.boxes import clearance, corners, free_travel, moved
from perception.cameras import Camera
from perception.hypotheses import TIPS, yawed
from perception.models import Model, Thing
from perception.poses import UP, Array, Pose, angle_between, invert, make_pose, shifted, turn, turn_about
from perception.registration import distances
from perception.scene import Body, Scene
from perception.sight import Sight
from robots.libero import parts
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator
from robots.proprioception import Proprioception

ARENAS = ["kitchen", "living_room", "tabletop"]
FIXTURES = ["wooden_cabinet", "flat_stove", "microwave", "white_cabinet", "wine_rack", "wooden_two_layer_shelf"]
SUPPORTS = ["basket", "plate", "wooden_tray"]
LOOSE = [kind for kind, category in CATEGORIES.items() if not category.fixture and kind not in SUPPORTS]
AREA = np.array([[0.33, -0.45], [0.8, 0.45]])  # from the robot's base
ROUGHNESS = 0.05  # each starting place is given this far off, at most, along each axis
VISIBLE = 100  # depth pixels, over all cameras
SYMMETRIC = 0.004  # a turn that moves 98% of the surface by less than this leaves the shape as it is


class Result(NamedTuple):
    kind: str
    metres: float  # at the centre of its mesh; infinite if it was not found
    degrees: float


class Measured(NamedTuple):
    results: list[Result]  # of the visible objects
    joints: list[float]  # errors, as shares of their ranges
    first: float  # seconds for a first look
    again: float  # to estimate them all again
    alone: float  # and one of them alone; NaN if it was not found


def random_task(index: int, rng: np.random.Generator) -> Task:
    loose = rng.choice(LOOSE, 7, replace=False).tolist()
    kinds = [FIXTURES[index % len(FIXTURES)], "basket", SUPPORTS[1 + index % 2], *loose, *loose[:2]]
    names = [f"{kind}_{kinds[:place].count(kind) + 1}" for place, kind in enumerate(kinds)]
    spots = [(0, 0.75), *((0.45 * (place // 4) - 0.5, 0.42 * (place % 4) - 0.9) for place in range(len(names) - 1))]
    objects = {name: {"x": (x, x), "y": (y, y)} for name, (x, y) in zip(names, spots, strict=True)}
    return Task.model_validate({"version": 1, "instruction": "look", "arena": ARENAS[index % 3], "objects": objects})


def scatter(simulator: Simulator, truth: Oracle, height: float, rng: np.random.Generator) -> None:
    simulator.reset(0)
    low, high = simulator.arm.world_from_base[:2, 3] + AREA
    fixture, *others = sorted(simulator.roots, key=lambda name: name in simulator.env.objects_dict)
    side = rng.choice([-1, 1])
    simulator.arrange({fixture: (rng.uniform(low[0] + 0.15, high[0] - 0.1), 0.38 * side, rng.uniform(-np.pi, np.pi))})
    for _, joint in parts.joints(simulator.env).values():
        limits = simulator.model.joint(joint).range
        simulator.data.joint(joint).qpos[0] = rng.uniform(*limits) if rng.random() < 0.6 else np.clip(0, *limits)
    mujoco.mj_step1(simulator.model, simulator.data)
    scene = truth.scene()
    placed, supports = [scene.bodies[fixture].shape], []
    for name in sorted(others, key=lambda name: -np.ptp(scene.bodies[name].bounds, axis=0)[:2].max()):
        body, small = scene.bodies[name], np.ptp(scene.bodies[name].bounds, axis=0).max() < 0.12
        stance = toppled(body, rng) if category_of(name) in LOOSE and rng.random() < 0.15 else body.pose
        shape, obstacles = moved(body.shape, invert(body.pose)), np.vstack(placed)
        lift = height + 0.001 - (corners(shape) @ stance[2, :3]).min()
        spots = np.column_stack([rng.uniform(low, high, (200, 2)), np.full(200, lift)])
        poses = make_pose(spots, turn(rng.uniform(0, 2 * np.pi, (200, 1)) * UP) @ stance[:3, :3])
        pose = poses[clearance(shape, poses, obstacles, 0.004).argmax()]
        if small and supports and rng.random() < 0.4:
            above = make_pose([*supports.pop(), lift + 0.2], pose[:3, :3])
            pose = shifted(above, -free_travel(shape, above[None], -UP, obstacles, 0.002, 0.2)[0] * UP)
        elif rng.random() < 0.3:
            towards = np.append((low + high) / 2 - pose[:2, 3], 0)
            reach = float(np.linalg.norm(towards))
            pose = shifted(
                pose, free_travel(shape, pose[None], towards / reach, obstacles, 5e-4, reach) * towards / reach
            )
        supports += [pose[:2, 3]] * (category_of(name) in SUPPORTS)
        placed.append(moved(shape, pose))
        simulator.put(name, pose)
    simulator.settle()


@cache
def symmetries(model: Model) -> Pose:
    """The turns about its centre that leave its shape as it is, in steps of 5 degrees."""
    surface = model.whole.surface
    poses = turn_about(surface.centre, model.standing.T @ yawed(TIPS, 72) @ model.standing)
    gaps = np.array([np.quantile(distances(surface, surface.points[:500], pose), 0.98) for pose in poses])
    return poses[gaps <= max(SYMMETRIC, gaps[0])]  # the first is no turn at all


def looks(index: int, count: int, seed: int, hints: bool) -> Iterator[Measured]:
    rng = np.random.default_rng([seed, index])
    simulator, truth = world_for(random_task(index, rng))
    (workspace, models), names = knowledge(simulator), list(simulator.roots)
    kinds, posture = list(map(category_of, names)), Proprioception(simulator, simulator.now)
    for number in range(count):
        scatter(simulator, truth, workspace.table_height, rng)
        true, cameras = truth.scene(), rig(simulator).cameras(int(rng.integers(2**31)))
        places = np.array([true.bodies[name].pose[:3, 3] for name in names])
        starts = places + rng.uniform(-ROUGHNESS, ROUGHNESS, places.shape) if hints else places * 0 + places.mean(0)
        things = list(map(Thing, names, kinds, map(models.get, kinds), starts))
        sight, single = (Sight(cameras, posture, some, workspace) for some in (things, [things[number % len(things)]]))
        scene, first = timed_look(sight, cameras)
        points, (chosen,) = sight.points(), single.scene().bodies.values()
        simulator.data.time += 0.05  # so that the cameras take new pictures
        again, alone = timed_look(sight, cameras)[1], timed_look(single, cameras)[1] if chosen.sure else np.nan

        # Identical objects that lie closer together than their starting places are exact may swap names.
        told = starts if hints else [scene.bodies[name].pose[:3, 3] for name in names]
        costs = ((places[:, None] - told) ** 2).sum(axis=-1) + 1e3 * (np.array(kinds)[:, None] != kinds)
        results = [
            compare(models[kind], true.bodies[name].pose, scene.bodies[names[answer]])
            for name, kind, answer in zip(names, kinds, linear_sum_assignment(costs)[1], strict=True)
            if is_visible(models[kind], true.bodies[name].pose, points)
        ]
        joints = [
            abs(scene.joints[name].position - true.joints[name].position) / np.ptp(simulator.model.joint(joint).range)
            for name, (_, joint) in parts.joints(simulator.env).items()
        ]
        yield Measured(results, joints, first, again, alone)


def timed_look(sight: Sight, cameras: list[Camera]) -> tuple[Scene, float]:
    for camera in cameras:
        camera.capture()
    started = time.process_time()
    return sight.scene(), time.process_time() - started


def is_visible(model: Model, pose: Pose, points: Array) -> bool:
    surface = model.whole.surface
    near = points[np.linalg.norm(points - pose[:3] @ [*surface.centre, 1], axis=1) < surface.radius]
    return bool((distances(surface, near, pose) < 0.004).sum() >= VISIBLE)


def compare(model: Model, pose: Pose, body: Body) -> Result:
    if not body.sure:
        return Result(model.kind, np.inf, np.inf)
    metres = np.linalg.norm((pose - body.pose) @ [*model.whole.surface.centre, 1])
    return Result(model.kind, float(metres), np.degrees(angle_between(pose @ symmetries(model), body.pose).min()))


def report(measured: list[Measured]) -> None:
    kinds, metres, degrees = map(np.array, zip(*(result for each in measured for result in each.results), strict=True))
    good, joints = (metres < 0.01) & (degrees < 10), np.concatenate([each.joints for each in measured])
    print(f"{len(measured)} scenes, {len(kinds)} visible objects of {12 * len(measured)}")
    print(f"Median error: {1000 * np.median(metres):.2f} mm, {np.median(degrees):.1f} degrees")
    print(f"Within 10 mm and 10 degrees: {good.mean():.2%}; not found: {np.isinf(metres).mean():.2%}")
    print(f"Joints within 5% of their range: {(joints < 0.05).sum()} of {len(joints)}")
    cold, *warm = measured
    print(f"The process's first look, which loads or compiles Numba's code: {cold.first:.2f} s")
    for look, title in (("first", "Other first looks"), ("again", "All 12 again"), ("alone", "One known object")):
        median, slow, slowest = 1000 * np.nanquantile([getattr(each, look) for each in warm], [0.5, 0.95, 1])
        print(f"{title}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, longest {slowest:.0f} ms")
    print(f"First looks over 2 s: {sum(each.first > 2 for each in warm)}")
    shares = {kind: good[kinds == kind].mean() for kind in sorted(set(kinds))}
    weak = (f"{kind} {share:.0%}" for kind, share in shares.items() if share < 0.95)
    print(f"Under 95%: {', '.join(weak)}", end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=500)
    parser.add_argument("--sets", type=int, default=10, help="of objects; each takes a few seconds to build")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-starts", action="store_true", help="give no starting places at all")
    given = parser.parse_args()
    if not 0 < 2 * given.sets <= given.scenes:
        parser.error("Give at least one set, and two scenes for each.")
    measured: list[Measured] = []
    for index in range(given.sets):  # the last report is of all
        measured += looks(index, given.scenes // given.sets, given.seed, not given.no_starts)
        report(measured)
