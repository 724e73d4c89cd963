"""Where to take the wrist camera for another look."""

import numpy as np

from perception.boxes import corners
from perception.poses import UP, make_pose, turn
from skills.kinds import Skill
from skills.situation import Situation
from skills.ways import Way

_HEIGHTS = (0.15, 0.08, 0.22)  # of the fingertips above it
_FRONT = 0.02  # metres
_ELSEWHERE = 0.05  # a viewpoint nearer to the present one shows nothing new


def viewpoints(skill: Skill, situation: Situation) -> list[Way]:
    """Pointing down, above where the least certain of the skill's bodies was last known to be. The best first."""
    scene, gripper = situation.scene, situation.gripper.pose
    doubtful = [name for name in sorted(skill.bodies(scene)) if not scene.bodies[name].sure]
    points = corners(scene.shape(doubtful[0] if doubtful else skill.subject))
    if not doubtful and (joint := scene.joints.get(skill.subject)) and joint.slides:  # a drawer shows only its front
        outwards = points @ joint.axis * np.sign(sum(joint.states["open"]))
        points = points[outwards > outwards.max() - _FRONT]
    top = np.append(points[:, :2].mean(axis=0), points[:, 2].max())
    yaw = np.arctan2(gripper[1, 0], gripper[0, 0])
    poses = make_pose(top + np.outer(_HEIGHTS, UP), turn(yaw * UP) @ np.diag([1, -1, -1]))
    new = poses[np.linalg.norm(poses[:, :3, 3] - gripper[:3, 3], axis=1) > _ELSEWHERE]
    return [Way(pose, np.eye(4)[None], None, cost) for cost, pose in enumerate(new)]
