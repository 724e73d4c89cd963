"""Finding tasks: built-in ones, LIBERO's, suites of them, and users' files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lilo.documents import blaming, read_yaml
from lilo.errors import InputError, unknown
from lilo.tasks.bddl_reading import from_bddl
from lilo.tasks.names import BENCHMARK, BUILT_IN, SUITES
from lilo.tasks.sequences import complete
from lilo.tasks.standard import sentence, standard_tasks
from lilo.tasks.task import Task
from skills.builtin import KINDS, Kinds

_REMEDIES = {  # by pydantic's type of error
    "tuple_type": "Give a range, as in [0.1, 0.2].",
    "model_type": "Give a place, as in {x: [0.1, 0.2], y: [0.1, 0.2]}.",
}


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
    if name in SUITES:
        raise InputError(f"{name} is a suite. Evaluate it, or name one of the tasks that `lilo tasks {name}` lists.")
    return find_tasks([name], kinds).popitem()


def read_task(path: Path, kinds: Kinds = KINDS) -> Task:
    with blaming(path, _REMEDIES):
        is_bddl = path.suffix.lower() == ".bddl"
        document = _read_bddl(path) if is_bddl else read_yaml(path, "task file", "docs/tasks.md")
        if "initial_states" in document:
            raise InputError("`initial_states` belongs to LIBERO's own tasks. Remove it.")
        return complete(Task.model_validate(document), kinds)


def _read_bddl(path: Path) -> dict[str, Any]:
    try:
        return from_bddl(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("It is not UTF-8. Save it as that.") from None


def _paths(name: str) -> dict[str, Path]:
    known = BUILT_IN | standard_tasks()
    if name in known:
        return {name: known[name]}
    if name in SUITES:
        folders = BENCHMARK if name == "benchmark" else [name]
        return {task: path for task, path in known.items() if path.parent.name.replace("_", "-") in folders}
    path = Path(name).expanduser()
    if path.is_file():
        return {path.stem: path}
    if path.suffix.lower() in (".yaml", ".yml", ".bddl"):
        siblings = [str(other) for other in path.parent.glob(f"*{path.suffix}")]
        raise unknown("task file", name, siblings or BUILT_IN)
    raise unknown("task", name, [*known, *SUITES])
