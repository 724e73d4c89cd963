"""Long manipulation tasks, in any order, from linked atomic skills."""

from lilo.api import evaluate, run
from lilo.errors import InputError
from lilo.records import Episode
from perception.scene import Scene
from skills.kinds import Skill, SkillKind
from skills.policy import Observation, Policy
from skills.situation import Situation

__all__ = [
    "Episode",
    "InputError",
    "Observation",
    "Policy",
    "Scene",
    "Situation",
    "Skill",
    "SkillKind",
    "evaluate",
    "run",
]
