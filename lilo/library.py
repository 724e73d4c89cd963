"""Finding tasks: built-in ones, suites of them, and users' files."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from lilo.errors import InputError, unknown
from lilo.task import Task

MAX_FILE_BYTES = 128 * 1024

_FILES = sorted((Path(__file__).parent / "builtin").glob("*/*.yaml"))
BUILT_IN = {path.stem: path for path in _FILES}
SUITES = {"benchmark": list(BUILT_IN)} | {
    suite: [path.stem for path in _FILES if path.parent.name == suite]
    for suite in (path.parent.name for path in _FILES)
}


def find_tasks(names: Iterable[str | Path]) -> dict[str, Task]:
    """The tasks that built-in names, suites and file paths stand for, by name."""
    paths: dict[str, Path] = {}
    for name in names:
        for path in _paths(str(name)):
            if paths.setdefault(path.stem, path).resolve() != path.resolve():
                raise InputError(f"Two different tasks are called {path.stem!r}. Rename {path}.")
    return {name: read_task(path) for name, path in paths.items()}


def find_task(name: str | Path) -> tuple[str, Task]:
    tasks = find_tasks([name])
    if len(tasks) > 1:
        raise InputError(f"{name} is a suite. Evaluate it, or name one of its tasks: {', '.join(tasks)}.")
    return tasks.popitem()


def read_task(path: Path) -> Task:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024} KB for a task file. Split the task.")
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, ValueError, TypeError) as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        problem = " ".join(str(getattr(error, "problem", error)).split())[:200]
        raise InputError(f"{path}{line}: {problem}. Fix the YAML, and save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. A task file has four levels.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a task file. It needs keys such as `objects` and `orders`: see docs/tasks.md.")
    try:
        return Task.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        raise InputError(
            f"{path}: {place + ': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"
        ) from None


def _paths(name: str) -> list[Path]:
    if name in SUITES or name in BUILT_IN:
        return [BUILT_IN[task] for task in SUITES.get(name, [name])]
    path = Path(name).expanduser()
    if path.suffix.lower() == ".bddl":
        raise InputError(f"{path} has a goal but no order of skills. Write it as a YAML task: see docs/tasks.md.")
    if path.is_file():
        return [path]
    if path.suffix:
        siblings = [str(other) for other in path.parent.glob("*.y*ml")]
        raise unknown("task file", name, siblings or BUILT_IN)
    raise unknown("task", name, [*BUILT_IN, *SUITES])
