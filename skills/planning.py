"""Collision-free arm paths through a point cloud, with MPLib."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from perception.boxes import Boxes, box_around, box_axes, corners
from perception.clouds import VOXEL
from perception.poses import UP, Array, Pose, invert, make_pose, shifted
from robots.interface import Arm
from robots.kinematics import link_poses, settle
from skills.failures import AttemptFailed, Cause
from skills.mplib_core import OMPLPlanner, fcl, mplib

MARGIN = 0.012  # kept around the arm and what it holds, for tracking error
MAX_RAISE = 0.12
_JOINT_STEP = 0.03  # radians between the checked states of a path
_ARCH_HEIGHTS = (0.0, 0.07, 0.16)
_CHORDS = ((0.9, 0.45), (0.5, 0.25))  # shares of the legs before and after a corner
_SEARCHES, _SEARCH_SECONDS = 4, 5.0
_PAST_LIMIT = 0.25  # radians: a search must accept a start that contact work has pushed this far out


class MotionPlanner:
    def __init__(self, arm: Arm) -> None:
        self._arm, self._base_from_world = arm, invert(arm.world_from_base)
        shapes = [_hull(link, points) for link, points in arm.hulls.items()]
        self._tool = len(arm.home) + 1
        shapes.append(_boxes(f"link{self._tool}", arm.hand.shape(arm.hand.max_opening)))
        near_pairs = (pair for pair in combinations(enumerate(shapes), 2) if pair[1][0] - pair[0][0] < 5)
        ignored = "".join(f'<disable_collisions link1="{a.name}" link2="{b.name}"/>' for (_, a), (_, b) in near_pairs)
        self._model = mplib.ArticulatedModel.create_from_urdf_string(
            _urdf(arm),
            f'<robot name="arm">{ignored}</robot>',
            shapes,
            name="arm",
            link_names=[f"link{index}" for index in range(self._tool + 1)],
            joint_names=[f"joint{index + 1}" for index in range(len(arm.home))],
        )
        # Planning is in the base's frame: MPLib leaves the base pose uninitialised, and ignores it for held objects.
        self._model.set_base_pose(mplib.Pose())
        self._model.set_move_group(f"link{self._tool}")
        self._mobility = np.linalg.inv(arm.inertia)
        self._world, self._carrying = mplib.PlanningWorld([self._model], []), False

    def observe(self, cloud: Array, held: Boxes) -> None:
        """Set the obstacle points, in the world frame, and the held object's shape, in the gripper's."""
        self._world, self._carrying = mplib.PlanningWorld([self._model], []), bool(len(held))
        points = cloud @ self._base_from_world[:3, :3].T + self._base_from_world[:3, 3]
        self._world.add_point_cloud("cloud", points, VOXEL)
        self._world.get_allowed_collision_matrix().set_entry("link0", "cloud", True)  # it stands on the table
        if len(held):
            self._world.add_object(_boxes("held", box_around(corners(held))))
            touching = [f"link{index}" for index in range(self._tool - 3, self._tool + 1)]
            self._world.attach_object("held", "arm", self._tool, mplib.Pose(), touching)

    def gripper_pose(self, joints: Array) -> Pose:
        return self._arm.world_from_base @ link_poses(self._arm.offsets, joints)[-1]

    def solve(self, pose: Pose, near: Array) -> Array | None:
        """The joint angles, found from `near` and within the limits, that put the gripper at `pose`."""
        joints, found = settle(self._arm.offsets, self._mobility, self._arm.home, self._base_from_world @ pose, near)
        low, high = self._arm.limits.T
        return joints if found and ((low < joints) & (joints < high)).all() else None

    def collides(self, joints: Array) -> bool:
        self._world.set_qpos_all(joints)
        return bool(self._world.is_state_colliding())

    def posture_for(self, keyframes: Pose) -> tuple[Array, float]:
        """Joint angles for the first of `keyframes` from which the arm can go on to the others, and the strain.

        The strain is the furthest, in radians, that any keyframe takes a joint out of its comfortable range.
        """
        low, high = self._arm.comfort.T
        x, y = (self._base_from_world @ keyframes[0])[:2, 3]
        for wrist_turn in (0.0, -2.0, 1.5):
            seed = self._arm.home.copy()
            seed[0] += np.arctan2(y, x) / 2
            seed[-1] += wrist_turn
            if (chain := self._chain(keyframes, seed)) is not None:
                return chain[0], float(np.maximum(low - chain, chain - high).max(initial=0))
        raise AttemptFailed(Cause.UNREACHABLE)

    def clear_goal(self, joints: Array) -> Array:
        """`joints` or, among tall neighbours, the lowest posture straight above it that is free."""
        pose = self.gripper_pose(joints)
        for extra in np.linspace(0, MAX_RAISE, 5):
            if (raised := self.solve(shifted(pose, extra * UP), joints)) is not None and not self.collides(raised):
                return raised
        raise AttemptFailed(Cause.GOAL_IN_COLLISION)

    def path(self, start: Array, goal: Array, seed: int) -> Array:
        """Closely spaced, collision-free joint angles from `start` to `goal`."""
        if self.collides(start):  # MPLib would move the start and report success
            raise AttemptFailed(Cause.START_IN_COLLISION)
        for route in self._simple_routes(start, goal):
            if self._is_free(route):
                return _densify(route if self._carrying else self._with_corners_cut(route))
        for search in range(_SEARCHES):  # OMPL checks its edges more coarsely, so its path may clip something
            mplib.set_global_seed(seed + search)
            status, found = OMPLPlanner(self._world).plan(start, [goal], time=_SEARCH_SECONDS, range=0.3)
            if status != "Exact solution":
                break
            if self._is_free(found):
                return _densify(found)
        raise AttemptFailed(Cause.NO_PATH)

    def _is_free(self, route: Sequence[Array]) -> bool:
        return not any(map(self.collides, _densify(route)))

    def _with_corners_cut(self, route: Sequence[Array]) -> list[Array]:
        """Each corner gives way to the longest of a few chords that is free."""
        shorter = [route[0]]
        for corner, after in pairwise(route[1:]):
            chords = ([corner + back * (shorter[-1] - corner), corner + on * (after - corner)] for back, on in _CHORDS)
            shorter += next((chord for chord in chords if self._is_free(chord)), [corner])
        return [*shorter, route[-1]]

    def _chain(self, poses: Pose, joints: Array) -> list[Array] | None:
        chain = [joints]
        for pose in poses:
            if (solution := self.solve(pose, chain[-1])) is None:
                return None
            chain.append(solution)
        return chain[1:]

    def _simple_routes(self, start: Array, goal: Array) -> Iterator[list[Array]]:
        """Straight there, then over ever higher arches: shorter and steadier than what a random search finds."""
        yield [start, goal]
        ends = [(joints, self.gripper_pose(joints)) for joints in (start, goal)]
        for extra in _ARCH_HEIGHTS:
            height = max(pose[2, 3] for _, pose in ends) + extra
            tops = [self.solve(shifted(pose, UP * (height - pose[2, 3])), joints) for joints, pose in ends]
            yield [start, *(top for top in tops if top is not None), goal]


def _densify(route: Sequence[Array]) -> Array:
    legs = [np.linspace(a, b, int(abs(b - a).max() / _JOINT_STEP) + 1, endpoint=False) for a, b in pairwise(route)]
    return np.vstack([*legs, route[-1]])


def _urdf(arm: Arm) -> str:
    lines = [f'<link name="link{index}"/>' for index in range(len(arm.offsets) + 1)]
    for index, offset in enumerate(arm.offsets):
        with warnings.catch_warnings(action="ignore"):  # gimbal lock: any of the equivalent angles will do
            angles = Rotation.from_matrix(offset[:3, :3]).as_euler("xyz")
        xyz, rpy = (" ".join(map(repr, numbers.tolist())) for numbers in (offset[:3, 3], angles))
        kind, motion = "fixed", ""
        if index < len(arm.limits):
            low, high = arm.limits[index] + [-_PAST_LIMIT, _PAST_LIMIT]
            kind, motion = (
                "revolute",
                f'<axis xyz="0 0 1"/><limit lower="{low}" upper="{high}" effort="1" velocity="1"/>',
            )
        lines.append(
            f'<joint name="joint{index + 1}" type="{kind}"><parent link="link{index}"/><child link="link{index + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/>{motion}</joint>'
        )
    return f'<robot name="arm">{"".join(lines)}</robot>'


def _hull(link: str, points: Array) -> Any:
    directions = np.random.default_rng(0).normal(size=(100, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    vertices = points[(points @ directions.T).argmax(axis=0)] + MARGIN * directions
    hull = ConvexHull(vertices)
    faces = np.searchsorted(hull.vertices, hull.simplices).astype(np.int32)
    convex = fcl.Convex(vertices[hull.vertices], faces, throw_if_invalid=False)
    return fcl.FCLObject(link, mplib.Pose(), [fcl.CollisionObject(convex)], [mplib.Pose()])


def _boxes(name: str, boxes: Boxes) -> Any:
    shapes = [fcl.CollisionObject(fcl.Box(2 * (box[12:] + MARGIN))) for box in boxes]
    return fcl.FCLObject(name, mplib.Pose(), shapes, list(map(mplib.Pose, make_pose(boxes[:, :3], box_axes(boxes)))))
