"""Where things are, in words. Directions are those of someone who faces the robot across the table, as LIBERO's are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from orchestrator.state import State
from perception.scene import Scene
from skills.layout import TABLE, Layout
from skills.relations import is_beside

_SIDES = (("back", "front"), ("left", "right"))  # the low and high ends of x, and of y
_SUPPORTS = ("place_in", "place_on", "place_under")
_APART = 0.04  # by less than this, neither of two things is further to a side
_ASIDE = 0.1  # from the middle of the scene


def labels(layout: Layout) -> dict[str, str]:
    """What each object and fixture is called."""
    return {name: words.removeprefix("beside the ") for name, words in layout.serving("place_beside").items()}


def whereabouts(layout: Layout, scene: Scene) -> dict[str, list[str]]:
    """For each body: its side of the table or of its like, what it is in or on, and its neighbours."""
    names, state = labels(layout), State.observed(layout, scene)
    spots = {name: scene.bodies[name].pose[:2, 3] for name in names}
    alike: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for name, label in names.items():
        alike[label.split()[-1]][name] = spots[name]
    middle, result = np.mean(list(spots.values()), axis=0), {}
    for name, label in names.items():
        group = alike[label.split()[-1]]
        phrases = list(_among(name, group) if len(group) > 1 else _sides(spots[name] - middle, _ASIDE))
        support = state.support(name)
        if support and layout.owner(support):
            phrases += [words for kind, words in layout.parts[support].wordings.items() if kind in _SUPPORTS][:1]
        else:
            phrases += [f"at {support}"] * (support not in (None, TABLE))
            near = (other for other in names if other != name and name in layout.objects)
            phrases += dict.fromkeys(f"next to the {names[other]}" for other in near if is_beside(scene, name, other))
        result[name] = phrases
    return result


def _sides(offset: np.ndarray, margin: float) -> Iterator[str]:
    return (sides[int(along > 0)] for sides, along in zip(_SIDES, offset, strict=True) if abs(along) > margin)


def _among(name: str, group: Mapping[str, np.ndarray]) -> Iterator[str]:
    """The sides on which it is beyond all of its like, and "middle" if it lies between them."""
    offsets = np.array([group[name] - spot for other, spot in group.items() if other != name])
    yield from _sides(offsets.min(axis=0).clip(0) + offsets.max(axis=0).clip(None, 0), _APART)
    along = offsets[:, np.ptp(list(group.values()), axis=0).argmax()]
    if along.min() < 0 < along.max():
        yield "middle"
