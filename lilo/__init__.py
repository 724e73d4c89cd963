"""Long manipulation tasks, in any order, from linked atomic skills."""

from lilo.api import evaluate, run
from lilo.errors import InputError
from lilo.records import Episode
from skills.policy import Observation, Policy

__all__ = ["Episode", "InputError", "Observation", "Policy", "evaluate", "run"]
