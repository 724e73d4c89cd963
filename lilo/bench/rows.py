"""One figure of `lilo bench`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    ours: float  # seconds for lilo
    other: float  # seconds for what it is measured against
    against: str  # that thing's name
