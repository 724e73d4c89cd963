"""Finding tasks: built-in ones, LIBERO's, suites of them, and users' files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from lilo.bddl_reading import from_bddl
from lilo.errors import InputError, unknown
from lilo.sequences import complete
from lilo.standard import STEP_LIMITS, sentence, standard_tasks
from lilo.task import Task
from skills.builtin import KINDS, Kinds

MAX_FILE_BYTES = 128 * 1024
_REMEDIES = {  # by pydantic's type of error, where its own words are Python's and not YAML's
    "missing": "It is missing. Add it.",
    "literal_error": "This lilo reads only version 1. Write `version: 1`.",
    "tuple_type": "Give a range, as in [0.1, 0.2].",
    "list_type": "Give a list, with `- ` before each line.",
    "dict_type": "Give lines of `name: value`.",
    "model_type": "Give a place, as in {x: [0.1, 0.2], y: [0.1, 0.2]}.",
    "string_type": "Give text, in quotes if it has a colon or is a number.",
}

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*/*.yaml"))}
_BENCHMARK = ("libero-long-plus-plus", "ultra-long")
SUITES = ("benchmark", *_BENCHMARK, *STEP_LIMITS)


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
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024} KB for a task file. Split the task.")
    try:
        document = _read_bddl(path) if path.suffix.lower() == ".bddl" else _read_yaml(path)
        if "initial_states" in document:
            raise InputError("`initial_states` belongs to LIBERO's own tasks. Remove it.")
        return complete(Task.model_validate(document), kinds)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        reason = _REMEDIES.get(first["type"], first["msg"].removeprefix("Value error, "))
        problem = f"{place + ': ' if place else ''}{reason}"
    except InputError as error:
        problem = str(error)
    raise InputError(f"{path}: {problem}")


def _read_bddl(path: Path) -> dict[str, Any]:
    try:
        return from_bddl(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("It is not UTF-8. Save it as that.") from None


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, ValueError, TypeError) as error:
        line = f"line {mark.line + 1}: " if (mark := getattr(error, "problem_mark", None)) else ""
        problem = " ".join(str(getattr(error, "problem", error)).split())[:200]
        raise InputError(f"{line}{problem}. Fix the YAML, and save it as UTF-8.") from None
    except RecursionError:
        raise InputError("It is nested too deeply. A task file has four levels.") from None
    if not isinstance(document, dict):
        raise InputError("It is not a task file. It needs keys such as `objects` and `goal`: see docs/tasks.md.")
    return document


def _paths(name: str) -> dict[str, Path]:
    known = BUILT_IN | standard_tasks()
    if name in known:
        return {name: known[name]}
    if name in SUITES:
        folders = _BENCHMARK if name == "benchmark" else [name]
        return {task: path for task, path in known.items() if path.parent.name.replace("_", "-") in folders}
    path = Path(name).expanduser()
    if path.is_file():
        return {path.stem: path}
    if path.suffix.lower() in (".yaml", ".yml", ".bddl"):
        siblings = [str(other) for other in path.parent.glob(f"*{path.suffix}")]
        raise unknown("task file", name, siblings or BUILT_IN)
    raise unknown("task", name, [*known, *SUITES])
