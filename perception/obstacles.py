"""The cloud that motion is planned in. What is known gives its whole shape, free of noise; the rest, its points."""

from collections.abc import Iterable

import numpy as np

from perception.beliefs import Belief
from perception.boxes import clearance, make_boxes
from perception.clouds import thinned
from perception.clusters import Clusters
from perception.looks import Look
from perception.models import Workspace
from perception.poses import Array, make_pose
from perception.posture import Posture

_FRINGE = 0.015  # unexplained points this near to a known shape are its noise
_POINT = make_boxes([0, 0, 0], 0)


def obstacle_cloud(
    look: Look, beliefs: Iterable[Belief], posture: Posture, workspace: Workspace, without: str | None
) -> Array:
    known = [belief for belief in beliefs if belief.sure]
    strays = thinned(np.vstack([np.empty((0, 3)), *(look.points[each.points] for each in Clusters().detect(look))]))
    shapes = np.vstack([posture.arm, posture.hand, workspace.furniture, *(belief.shape for belief in known)])
    clouds = [workspace.skin, strays[clearance(_POINT, make_pose(strays), shapes, _FRINGE) >= _FRINGE]]
    for belief in known:
        for link, pose in zip(belief.model.links, belief.link_poses, strict=True):
            clouds += [link.skin @ pose[:3, :3].T + pose[:3, 3]] * (belief.name != without)
    return np.vstack(clouds)
