"""Cutting a recording of one atomic skill down to what a policy follows, in its object's frame."""

import numpy as np
from scipy.spatial.transform import Rotation

from stella.annotation import annotate
from stella.demonstration import Demonstration, Take
from stella.errors import StellaError
from stella.pictures import film, resize
from stella.states import POSITION, ROTATION_VECTOR, STATE_SIZE, VELOCITY, poses

STANDOFF, _LEAST = 0.1, 0.05  # metres from the first contact to the approach pose, and from the last to the end
_SIZE = 64, 64


def skill_from(take: Take, reference: np.ndarray) -> Demonstration:
    """`reference` is where the skill's frame stood, in the frame of the recording."""
    name = f"The take of {take.instruction[:60]!r}"
    if "wrist" not in take.views:
        raise StellaError(f"{name} has no wrist view. Record one.")
    contacts = np.flatnonzero(np.diff(take.grips)) + 1
    if not len(contacts):
        raise StellaError(f"{name} never closes or opens the gripper, so it has no contact. Record a whole skill.")
    points = take.states[:, POSITION]
    before = _clear_of(points[contacts[0] :: -1], name, "start")
    after = _clear_of(points[contacts[-1] :], name, "end")
    steps = range(contacts[0] - before, contacts[-1] + after + 1)

    states, matrices = take.states[steps, :STATE_SIZE], np.linalg.inv(reference) @ poses(take.states[steps])
    states[:, POSITION], states[:, ROTATION_VECTOR] = (
        matrices[:, :3, 3],
        Rotation.from_matrix(matrices[:, :3, :3]).as_rotvec(),
    )
    states[:, VELOCITY] = (states[:, VELOCITY].reshape(-1, 2, 3) @ reference[:3, :3]).reshape(-1, 6)
    frames = film([resize(take.images(step)[take.views.index("wrist")], _SIZE)] for step in steps)
    excerpt = Take(take.instruction, ["wrist"], *frames, states, source=take.source)
    return annotate(excerpt).demonstration


def _clear_of(points: np.ndarray, name: str, end: str) -> int:
    """The steps from the first point until one is `STANDOFF` from it, or the farthest."""
    distances = np.linalg.norm(points - points[0], axis=1).clip(max=STANDOFF)
    if distances.max() < _LEAST:
        raise StellaError(f"{name} is too short. It must {end} at least 5 cm from where the gripper closes or opens.")
    return int(distances.argmax())
