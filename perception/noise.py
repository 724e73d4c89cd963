"""Perception with a known error, to measure how much a policy corrects from its picture."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from perception.boxes import moved
from perception.poses import UP, Array, Pose, make_pose, turn
from perception.scene import Image, Perception, Scene

SHIFT, TWIST = 0.015, np.radians(10)


def misjudgement(about: Array, rng: np.random.Generator, scale: float = 1.0) -> Pose:
    """A level shift of `SHIFT` in a random direction, and a turn of `TWIST` either way around a point."""
    shift = scale * SHIFT * turn(rng.uniform(0, 2 * np.pi) * UP)[0]
    return make_pose(about + shift, turn(scale * TWIST * rng.choice([-1, 1]) * UP)) @ make_pose(-about)


class Misjudging:
    """Implements `Perception`. Pictures and clouds stay true."""

    def __init__(self, truth: Perception) -> None:
        self._truth = truth
        self._error: tuple[str, Pose] | None = None

    def misjudge(self, name: str, rng: np.random.Generator) -> None:
        """Get one body's pose wrong in the next estimate, which is the one that an attempt is planned on."""
        self._error = name, misjudgement(self._truth.scene().bodies[name].pose[:3, 3], rng)

    def scene(self) -> Scene:
        scene = self._truth.scene()
        if self._error is None:
            return scene
        (name, error), self._error = self._error, None
        body, rotation = scene.bodies[name], error[:3, :3]
        regions = {key: replace(it, pose=error @ it.pose) for key, it in scene.regions.items() if it.owner == name}
        joints = {
            key: replace(it, anchor=rotation @ it.anchor + error[:3, 3], axis=rotation @ it.axis)
            for key, it in scene.joints.items()
            if it.owner == name
        }
        bodies = {**scene.bodies, name: replace(body, pose=error @ body.pose, shape=moved(body.shape, error))}
        return Scene(bodies, {**scene.regions, **regions}, {**scene.joints, **joints}, scene.furniture)

    def glance(self) -> Scene:
        return self._truth.glance()

    def cloud(self, without: str | None) -> Array:
        return self._truth.cloud(without)

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        return self._truth.wrist_view(keep, size)
