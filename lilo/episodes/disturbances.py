"""Seeded faults, to measure recovery. These are the only things but the robot that move an object."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from lilo.records import Fault
from orchestrator.events import Event, Replanned, SkillPassed, Stage, StageStarted
from perception.boxes import clearance, moved
from perception.noise import Misjudging
from perception.poses import UP, Array, Pose, invert, shifted, turn
from perception.scene import Perception
from robots.interface import OPEN, Arm, GripperState
from robots.libero.looks import changed_look
from robots.libero.simulator import Simulator
from skills.kinds import Skill

_NUDGE = 0.04
_SLIP_STEPS = 10


class Disturbed:
    """The simulator as a `Robot` that suffers one fault of the given kind, or none. It must hear the events."""

    def __init__(
        self, simulator: Simulator, truth: Perception, skills: Sequence[Skill], kind: str | None, seed: int
    ) -> None:
        self._simulator, self._truth, self._skills, self._kind = simulator, truth, skills, kind
        self._rng = rng = np.random.default_rng([seed, 2])
        self._starts: dict[str, Pose] = {}
        self._step, self._slipping = 0, range(0)
        self.faults: list[Fault] = []
        self.perception = Misjudging(truth) if kind == "pose-noise" else truth
        candidates = [
            position for position, skill in enumerate(skills) if (skill.picks if kind == "nudge" else skill.carried)
        ]
        self._position = int(rng.choice(candidates)) if kind in ("drop", "nudge", "undo") and candidates else None
        if kind == "undo" and self._position is not None:
            # Any time until another skill builds on the result, or moves the object again.
            subject, target = skills[self._position].subject, skills[self._position].target
            later = range(self._position + 1, len(skills))
            ends = (p for p in later if skills[p].subject in (subject, target) or skills[p].target == subject)
            self._moment = int(rng.integers(self._position, next(ends, len(skills))))

    def looking_changed(self) -> AbstractContextManager[None]:
        return changed_look(self._simulator, self._kind, self._rng)

    @property
    def arm(self) -> Arm:
        return self._simulator.arm

    def joints(self) -> Array:
        return self._simulator.joints()

    def gripper(self) -> GripperState:
        return self._simulator.gripper()

    def step(self, action: Array) -> None:
        self._simulator.step(np.append(action[:6], OPEN) if self._step in self._slipping else action)
        self._step += 1

    def on_event(self, event: Event) -> None:
        if isinstance(event, Replanned):  # positions now mean something else
            self._position = None
        if (
            isinstance(self.perception, Misjudging)
            and isinstance(event, StageStarted)
            and event.stage is Stage.REACHING
        ):
            name = event.skill.target if event.skill.carried else event.skill.subject
            if owner := self._truth.scene().owner(str(name)):
                self.perception.misjudge(owner, self._rng)
                self.faults.append(Fault("pose-noise", event.position, owner))
        if self._position is None or self.faults:
            return
        skill = self._skills[self._position]
        name = skill.subject
        self._starts.setdefault(name, self._simulator.pose(name))  # at the first event, once the scene has settled
        if self._kind == "drop" and event == StageStarted(self._position, Stage.REACHING, skill):
            start = self._step + int(self._rng.integers(8))
            self._slipping = range(start, start + _SLIP_STEPS)
        elif self._kind == "nudge" and event == StageStarted(self._position, Stage.INTERACTING, skill):
            self._displace(name, self._around(self._simulator.pose(name)))
        elif self._kind == "undo" and event == SkillPassed(self._moment):
            self._displace(name, np.concatenate([self._starts[name][None], self._around(self._starts[name])]))
        else:
            return
        self.faults.append(Fault(self._kind, self._position, name))

    def _around(self, pose: Pose) -> Pose:
        bearings = self._rng.uniform(0, 2 * np.pi, (16, 1))
        return shifted(pose, _NUDGE * turn(bearings * UP)[:, 0])

    def _displace(self, name: str, poses: Pose) -> None:
        """Put the object at the first of `poses` that has room for it, or else the roomiest."""
        scene = self._truth.scene()
        shape = moved(scene.shape(name), invert(scene.bodies[name].pose))
        room = clearance(shape, shifted(poses, 0.01 * UP), scene.obstacles(without=name), limit=0.005)
        self._simulator.put(name, poses[room.argmax()])
