"""Long manipulation tasks, in any order, from linked atomic skills."""

from lilo.api import plan, run
from lilo.errors import InputError
from lilo.evaluation import evaluate
from lilo.records import Episode
from lilo.reporting import report
from lilo.task_policy import TaskObservation, TaskPolicy
from orchestrator.request import Planner, Refusal, Request
from perception.scene import Scene
from skills.kinds import Skill, SkillKind
from skills.policy import Observation, Policy
from skills.situation import Situation

__all__ = [
    "Episode",
    "InputError",
    "Observation",
    "Planner",
    "Policy",
    "Refusal",
    "Request",
    "Scene",
    "Situation",
    "Skill",
    "SkillKind",
    "TaskObservation",
    "TaskPolicy",
    "evaluate",
    "plan",
    "report",
    "run",
]
