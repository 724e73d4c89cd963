"""Where the two systems meet: each retrieved demonstration is a way to do the skill."""

import numpy as np

from lilo.catalog import symmetry_of
from perception.poses import UP, make_pose, turn
from skills.kinds import Skill
from skills.situation import Situation
from skills.ways import Way
from stella.pool import Pool
from stella.states import POSITION

_MOST_WAYS = 160


class PoolGuide:
    """Implements `Guide`. A demonstration sets the approach pose, so one of a merely similar skill will not do."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def ways(self, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
        demonstrations = self.pool.exact(skill.instruction)
        # A symmetric object has several equally good frames, and a demonstration works in each.
        symmetry = symmetry_of(skill.target or skill.subject)
        turns = make_pose(rotation=turn(np.arange(symmetry)[:, None] * 2 * np.pi / symmetry * UP))
        frames, foot = skill.reference(situation.scene) @ turns, situation.foot(skill.carried)
        ways = []
        for index in rng.permutation(len(demonstrations) * symmetry)[:_MOST_WAYS]:
            demonstration, frame = demonstrations[index // symmetry], frames[index % symmetry].copy()
            keyframes = make_pose(demonstration.states[:, POSITION], demonstration.rotations)
            # An object held differently must still land where the demonstration's did, so the frame moves with it.
            frame[:3, 3] += frame[:3, :3] @ keyframes[1, :3, :3] @ np.subtract(demonstration.foot, foot)
            ways.append(Way(frame, keyframes, demonstration, demonstration.cost))
        return ways
