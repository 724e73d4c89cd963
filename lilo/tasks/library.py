"""Finding tasks: built-in ones, LIBERO's, suites of them, and users' files."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from lilo.errors import InputError, unknown
from lilo.tasks.bddl_reading import from_bddl
from lilo.tasks.names import BENCHMARK, BUILT_IN, SUITES
from lilo.tasks.sequences import complete
from lilo.tasks.standard import sentence, standard_tasks
from lilo.tasks.task import Task
from skills.builtin import KINDS, Kinds
from stella.documents import YAML_SUFFIXES, files_beside, locate, opened
from stella.faults import marked
from stella.yaml_reading import from_yaml

SUFFIXES = (*YAML_SUFFIXES, ".bddl")


def find_tasks(names: Iterable[str | Path], kinds: Kinds = KINDS) -> dict[str, Task]:
    """The tasks that built-in names, suites and file paths stand for, by name."""
    paths: dict[str, Path] = {}
    for wanted in names:
        for name, path in _paths(str(wanted)).items():
            if paths.setdefault(name, path).resolve() != path.resolve():
                raise InputError(f"Two different tasks are called {name!r}. Rename {path}.")
    tasks = {name: read_task(path, kinds) for name, path in paths.items()}
    for name in tasks:
        if paths[name] == standard_tasks().get(name):
            tasks[name] = tasks[name].model_copy(update={"instruction": sentence(name), "initial_states": name})
    return tasks


def find_task(name: str | Path, kinds: Kinds = KINDS) -> tuple[str, Task]:
    if str(name).lower() in SUITES:
        raise InputError(f"{name} is a suite. Evaluate it, or name one of the tasks that `lilo tasks {name}` lists.")
    return find_tasks([name], kinds).popitem()


def read_task(path: Path, kinds: Kinds = KINDS) -> Task:
    with opened(path, InputError, from_bddl if path.suffix.lower() == ".bddl" else from_yaml) as document:
        if (task := Task.model_validate(document)).initial_states is not None:
            raise marked(InputError("It belongs to LIBERO's own tasks. Remove it."), "initial_states")
        return complete(task, kinds)


def _paths(typed: str) -> dict[str, Path]:
    known, name = BUILT_IN | standard_tasks(), typed.lower()
    if name in known:
        return {name: known[name]}
    if name in SUITES:
        folders = BENCHMARK if name == "benchmark" else [name]
        return {task: path for task, path in known.items() if path.parent.name.replace("_", "-") in folders}
    if (path := locate(typed)).is_file():
        return {unicodedata.normalize("NFC", path.stem): path}
    if path.suffix.lower() in SUFFIXES:
        raise unknown("task file", typed, files_beside(path, SUFFIXES) or BUILT_IN)
    raise unknown("task", typed, [*known, *SUITES])
