"""What a look says of one belief: the points that it explains, its evidence, its joints and its precision."""

from dataclasses import replace

import numpy as np

from perception.articulation import measure
from perception.beliefs import Belief
from perception.evidence import Evidence
from perception.looks import Look
from perception.registration import distances, normal_equations

_LEAST_ERROR, _POINT_ERROR = 0.001, 0.003  # metres: of any pose, and of one point that fits


def take(look: Look, belief: Belief) -> None:
    """Let the object explain the points that lie on it."""
    for link, pose in zip(belief.model.links, belief.link_poses, strict=True):
        look.claim(link.surface, pose, belief.number)


def evidence(look: Look, belief: Belief, samples: int = 1200) -> Evidence:
    """Over all its links."""
    links, totals = belief.model.links, np.zeros((3, 1))
    sizes = np.array([link.area for link in links])
    for link, pose, share in zip(links, belief.link_poses, sizes / sizes.sum(), strict=True):
        seen = look.evidence(link.surface, pose[None], belief.number, samples)
        totals += share * np.array([seen.support, seen.conflict, seen.likeness])
    return Evidence(*totals)


def articulated(look: Look, belief: Belief, stirred: bool) -> Belief:
    """With its joints measured. One that nothing has `stirred` stays as well known as it was."""
    if not len(joints := belief.joints.copy()):
        return belief
    with look.tentatively():  # or a cabinet's wall would pass for the side of a shut drawer
        look.release(belief.number)
        look.claim(belief.model.base.surface, belief.pose, belief.number)
        for joint, row in zip(belief.model.articulations, joints, strict=True):
            position, error = measure(look, joint, belief.pose, row[0])
            if stirred or error <= row[1] or abs(position - row[0]) > error + row[1]:
                row[:] = position, error
    return replace(belief, joints=joints)


def position_error(look: Look, belief: Belief) -> float:
    """How far its centre could move, the easiest way, without fitting the points noticeably worse."""
    surface = belief.model.base.surface
    seen = look.sample(look.around(surface, belief.pose, belief.number), 500)
    stiffness, _ = normal_equations(surface, seen, belief.pose, surface.centre, 0.003)
    return float(np.hypot(_LEAST_ERROR, _POINT_ERROR * np.linalg.eigvalsh(np.linalg.inv(stiffness)[:3, :3])[-1] ** 0.5))


def apart(one: Belief, other: Belief) -> float:
    """Between the surfaces, so that a symmetric object is no distance from its turned self."""
    surface = one.model.whole.surface
    points = surface.points[:200] @ one.pose[:3, :3].T + one.pose[:3, 3]
    return float(np.quantile(distances(surface, points, other.pose), 0.98))
