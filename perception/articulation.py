"""How far a drawer, a door or a knob has moved: its whole range is tried, and the best position is refined."""

import numpy as np

from perception.looks import Look
from perception.models import Articulation
from perception.poses import Pose, invert, turn_between
from perception.registration import register

_STEP = 0.005  # metres that the moving part's far end travels between tries
_MOST_STEPS = 96
_TIE = 0.004  # scores that differ by less tell nothing
_PRECISION = 0.001  # metres, at the far end
_WIDTHS = np.array([0.006, 0.004, 0.003, 0.003, 0.003])


def measure(look: Look, joint: Articulation, pose: Pose, expected: float) -> tuple[float, float]:
    """The joint's position, and how far off that may be. Where the pictures allow `expected` and more, it stands."""
    surface, (low, high) = joint.link.surface, joint.limits
    radii = np.linalg.norm(np.cross(surface.points[:200] - joint.anchor, joint.axis), axis=1)
    lever = 1.0 if joint.slides else radii.max()
    tries, step = np.linspace(low, high, min(int((high - low) * lever / _STEP) + 2, _MOST_STEPS), retstep=True)
    scores = look.evidence(surface, pose @ joint.motions(tries), samples=500).score
    plausible = tries[scores >= scores.max() - max(_TIE, 0.15 * np.ptp(scores))]
    position = float(tries[scores.argmax()])
    if np.ptp(plausible) > 5 * step:
        position = expected if abs(plausible - expected).min() < step else position
        return position, float(abs(plausible - position).max())

    start, freedom = pose @ joint.motions(position), np.zeros((6, 1))
    freedom[slice(3) if joint.slides else slice(3, 6), 0] = pose[:3, :3] @ joint.axis
    seen = look.sample(look.around(surface, start), 1000)
    motion = invert(start) @ register(surface, seen, start[None], freedom, joint.anchor, _WIDTHS)[0]
    travel = motion[:3, 3] if joint.slides else turn_between(np.eye(4), motion)
    position += float(np.clip(joint.axis @ travel, -step, step))
    error = _PRECISION / lever
    if not low + error < position < high - error:  # no camera can tell this from being at the stop
        return low if position < (low + high) / 2 else high, 0.0
    return position, error
