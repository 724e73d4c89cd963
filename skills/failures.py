"""Why an attempt at a skill can fail."""

from enum import StrEnum


class Cause(StrEnum):
    NO_DEMONSTRATION = "no demonstration"
    UNREACHABLE = "unreachable"
    GOAL_IN_COLLISION = "goal in collision"
    START_IN_COLLISION = "start in collision"
    NO_PATH = "no path"
    OFF_COURSE = "off course"
    DROPPED = "dropped"
    NOT_VERIFIED = "not verified"
    UNSURE = "unsure"
    UNDONE = "undone"


class AttemptFailed(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.value)
        self.cause = cause
