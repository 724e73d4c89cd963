"""Long manipulation tasks, in any order, from linked atomic skills."""

from lilo.api import plan, run
from lilo.errors import InputError
from lilo.policies.task_policy import TaskObservation, TaskPolicy
from lilo.records import Episode
from lilo.reports.reporting import report
from lilo.runs.evaluation import evaluate
from orchestrator.request import Planner, Refusal, Request
from perception.backends import Detection, Detector, PoseEstimator
from perception.clusters import Clusters
from perception.looks import Look
from perception.scene import Perception, Scene
from robots.interface import Arm, GripperState, Hand, Robot, RobotFault
from skills.kinds import Skill, SkillKind
from skills.policy import Observation, Policy
from skills.situation import Situation
from skills.steering import JointObservation, JointPolicy

__all__ = [
    "Arm",
    "Clusters",
    "Detection",
    "Detector",
    "Episode",
    "GripperState",
    "Hand",
    "InputError",
    "JointObservation",
    "JointPolicy",
    "Look",
    "Observation",
    "Perception",
    "Planner",
    "Policy",
    "PoseEstimator",
    "Refusal",
    "Request",
    "Robot",
    "RobotFault",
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
