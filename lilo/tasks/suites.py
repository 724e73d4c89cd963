"""The suite that a task's figures count towards."""

from functools import cache

from lilo.tasks.library import read_task
from lilo.tasks.names import BUILT_IN
from lilo.tasks.task import Task

OWN = "own tasks"


def suite_of(name: str, task: Task) -> str:
    """A file that only shares a built-in task's name is the user's own."""
    if task.initial_states:
        return task.initial_states.partition(".")[0]
    return BUILT_IN[name].parent.name if name in BUILT_IN and task == _built_in(name) else OWN


@cache
def _built_in(name: str) -> Task:
    return read_task(BUILT_IN[name])
