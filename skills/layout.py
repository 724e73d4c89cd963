"""A scene in words: what there is to name, and how it hangs together."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

Fact = tuple[str, ...]  # a predicate, then its arguments
TABLE = "table"  # the zone that every scene has: wherever there is room within reach


@dataclass(frozen=True)
class Part:
    """A region, a joint, or an object that can be stood on."""

    owner: str | None  # None for a zone of the table
    wordings: Mapping[str, str]  # by the name of each kind of skill that it serves
    door: str | None = None  # the joint that must be open to reach into it
    under: Collection[str] = ()  # the drawers that hide it when they are open


@dataclass(frozen=True)
class Layout:
    objects: Mapping[str, str]  # each movable object's label
    parts: Mapping[str, Part]
    flat: Collection[str] = ()  # the objects that are too flat to grasp
    _wordings: dict[str, dict[str, str]] = field(default_factory=dict, init=False, compare=False, repr=False)

    def serving(self, kind: str) -> Mapping[str, str]:
        """The parts that serve a kind of skill, with the words for each."""
        if kind not in self._wordings:
            parts = self.parts.items()
            self._wordings[kind] = {name: part.wordings[kind] for name, part in parts if kind in part.wordings}
        return self._wordings[kind]

    def owner(self, name: str) -> str | None:
        return self.parts[name].owner if name in self.parts else name
