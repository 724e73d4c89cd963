"""What the package and the command import before they are asked to do anything."""

import ast
import errno
import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

import lilo
from lilo.cli.commands import COMMANDS
from lilo.cli.messages import _SELF_EXPLAINING, explain
from lilo.tasks.library import find_tasks
from lilo.tasks.names import BUILT_IN

HEAVY = {"mplib", "mujoco", "numba", "numpy", "open3d", "scipy", "torch"}
QUICK = sorted(COMMANDS.keys() - {"annotate", "pool"})  # the pools' module needs one of stella's limits
HELPS = "; ".join(f"app(['{name}', '-h'], standalone_mode=False)" for name in QUICK)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["-c", "import lilo"], {*HEAVY, "pydantic", "rich", "typer"}),
        (["-m", "lilo", "--help"], {*HEAVY, "pydantic", "rich"}),
        (["-m", "lilo", "tasks"], {*HEAVY, "pydantic", "ruamel"}),
        (["-c", f"from lilo.cli.app import app; {HELPS}"], HEAVY),
        (["-c", "import lilo.runs.parallel"], {*HEAVY, "pydantic"}),
    ],
    ids=["import", "help", "tasks", "commands' help", "workers"],
)
def test_starting_imports_nothing_heavy(arguments, unwanted):
    result = subprocess.run([sys.executable, "-v", *arguments], capture_output=True, text=True, check=True)
    imported = set(re.findall(r"^import '(\w+)'", result.stderr, re.MULTILINE))
    assert imported & {"lilo", *unwanted} == {"lilo"}


def test_editors_are_told_of_the_same_names_as_python():
    (block,) = (node for node in ast.parse(inspect.getsource(lilo)).body if isinstance(node, ast.If))
    told = {name.asname: getattr(import_module(line.module), name.name) for line in block.body for name in line.names}
    assert told == {name: getattr(lilo, name) for name in lilo.__all__}
    assert told.keys() < set(dir(lilo))
    assert not hasattr(lilo, "rnu")


def test_the_quick_list_of_tasks_agrees_with_the_checked_tasks(in_process):
    listed = in_process("tasks")[1].out
    for name, task in find_tasks(BUILT_IN).items():
        orders = ", ".join(task.orders)
        size = len(next(iter(task.orders.values())))
        assert re.search(rf"{name}\s+({size}\s+{orders}|{orders} for {len(task.goal)} goals) *\n", listed)
    assert "libero-goal.turn-on-the-stove" in in_process("tasks libero-goal")[1].out


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_listed_and_has_help(name, in_process):
    status, printed = in_process(f"{name} --help")
    assert (status, printed.out.split()[:3]) == (0, ["Usage:", "lilo", name])
    assert re.search(rf"^  {name}  ", in_process("")[1].out, re.MULTILINE)


def test_help_is_a_command_too(in_process):
    assert in_process("help run") == in_process("run --help")


def test_a_full_disk_is_explained_and_a_bug_is_not():
    assert re.search(r"\(No space left\).*free space", explain(OSError(errno.ENOSPC, "No space left")))
    assert explain(KeyError("bug")) is None
    assert explain(ModuleNotFoundError("a user's own", name="theirs")) is None


def test_each_error_that_explains_itself_exists():
    for module, names in _SELF_EXPLAINING.items():
        assert {explain(getattr(import_module(module), name)("why")) for name in names} == {"why"}


def test_the_version_is_printed(in_process):
    assert in_process("--version")[1].out == f"lilo {lilo.__version__}\n"
