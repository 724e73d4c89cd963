"""Long manipulation tasks, in any order, from linked atomic skills. Each name is imported when it is first used."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
_WRONG_PYTHON = sys.version_info[:2] != (3, 11) and (
    f"This is Python {sys.version.split()[0]}, and lilo needs 3.11. Install it in an environment of that one."
)

_EXPORTS = {
    "lilo.api": ["plan", "run"],
    "lilo.errors": ["InputError"],
    "lilo.policies.task_policy": ["TaskObservation", "TaskPolicy"],
    "lilo.records": ["Episode"],
    "lilo.reports.reporting": ["report"],
    "lilo.runs.evaluation": ["evaluate"],
    "orchestrator.request": ["Planner", "Refusal", "Request"],
    "perception.backends": ["Detection", "Detector", "PoseEstimator"],
    "perception.clusters": ["Clusters"],
    "perception.looks": ["Look"],
    "perception.scene": ["Perception", "Scene"],
    "robots.drivers": ["Reading"],
    "robots.interface": ["Arm", "GripperState", "Hand", "Robot", "RobotFault"],
    "robots.own": ["OwnArm"],
    "robots.shapes": ["Design", "Tool"],
    "skills.kinds": ["Skill", "SkillKind"],
    "skills.policy": ["Observation", "Policy"],
    "skills.situation": ["Situation"],
    "skills.steering": ["JointObservation", "JointPolicy"],
}

if TYPE_CHECKING:  # the same again, for editors and type checkers
    from lilo.api import plan as plan
    from lilo.api import run as run
    from lilo.errors import InputError as InputError
    from lilo.policies.task_policy import TaskObservation as TaskObservation
    from lilo.policies.task_policy import TaskPolicy as TaskPolicy
    from lilo.records import Episode as Episode
    from lilo.reports.reporting import report as report
    from lilo.runs.evaluation import evaluate as evaluate
    from orchestrator.request import Planner as Planner
    from orchestrator.request import Refusal as Refusal
    from orchestrator.request import Request as Request
    from perception.backends import Detection as Detection
    from perception.backends import Detector as Detector
    from perception.backends import PoseEstimator as PoseEstimator
    from perception.clusters import Clusters as Clusters
    from perception.looks import Look as Look
    from perception.scene import Perception as Perception
    from perception.scene import Scene as Scene
    from robots.drivers import Reading as Reading
    from robots.interface import Arm as Arm
    from robots.interface import GripperState as GripperState
    from robots.interface import Hand as Hand
    from robots.interface import Robot as Robot
    from robots.interface import RobotFault as RobotFault
    from robots.own import OwnArm as OwnArm
    from robots.shapes import Design as Design
    from robots.shapes import Tool as Tool
    from skills.kinds import Skill as Skill
    from skills.kinds import SkillKind as SkillKind
    from skills.policy import Observation as Observation
    from skills.policy import Policy as Policy
    from skills.situation import Situation as Situation
    from skills.steering import JointObservation as JointObservation
    from skills.steering import JointPolicy as JointPolicy
else:
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'lilo' has no attribute {name!r}")
        if _WRONG_PYTHON:
            raise ImportError(_WRONG_PYTHON)
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return [*globals(), *__all__]
