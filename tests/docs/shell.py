"""Typing the manual's commands, at a reduced size."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import typer

from lilo.cli import app as cli
from lilo.policies.loading import load_policy
from lilo.tasks.library import find_tasks

from .pages import ROOT, Command

LILO = typer.main.get_command(cli.app)

# A command that has one of these options gets this value, and one that takes tasks gets only the first.
SMALL = {"--trials": 1, "--workers": 1, "--failures": 0, "--no-video": None, "--port": 0}
SMALL |= {"--shards": 1, "--rounds": 2, "--steps": 20, "--scenes": 2, "--sets": 1, "--attempts": 1}
SMALL_TASK = "soup-and-cheese"  # for one that would take all of the benchmark

_SET_UP = re.compile(r"(source|pip|pytest) |make (setup|test|lint|PYTHON=)")  # what CI itself does
_RUNNABLE = re.compile(r"(lilo|python|make|unshare|torchrun) ")
_OUTSIDE = re.compile(  # hosts, devices and downloads
    r"://(?!127\.0\.0\.1)|--(ray|vlm|host) |--planner (endpoint|local|http)|--recipe paper"
    r"|--robot (?!libero|\S*virtual-)"
)
_ADDRESS = re.compile(r"\w+://[\w.]+(:\d+)?")
_made = set()  # several pages name the same demo


def is_set_up(command):
    return bool(_SET_UP.match(command.line))


def can_run(command):
    return bool(_RUNNABLE.match(command.line) and not _OUTSIDE.search(command.line))


def is_run(command):
    if command.marked or command.is_form or is_set_up(command) or not can_run(command):
        return False
    try:
        parse(command.words)
    except typer.TyperException:  # a sentence may name an option and leave the rest out
        return not command.inline
    return True


def lilo_part(words):
    """The subcommand and its arguments, behind any launcher."""
    return words[words.index("lilo") + 1 :] if "lilo" in words else []


@cache
def subcommand(name):
    return LILO.get_command(None, name)


def options_of(name):
    parameters = (subcommand(name) if name else LILO).params
    return {"--help"} | {option for each in parameters for option in (*each.opts, *each.secondary_opts)}


def parse(words):
    """The values that the real command line reads, if it is one of lilo's."""
    name, *arguments = lilo_part(words) or ["--"]
    return {} if name.startswith("-") else subcommand(name).make_context(name, arguments).params


def recipe_of(words):
    """The commands that `make` would run, once everything is set up."""
    lines = subprocess.check_output([*words, "--dry-run", "--silent", "--old-file=setup"], cwd=ROOT, text=True)
    return [Command(line) for line in lines.replace("\\\n", "").replace(".venv/bin/", "").splitlines()]


def reduced(words):
    """The same command, made small. Of an option that is given twice, the later value counts."""
    if lilo_part(words) and not (name := lilo_part(words)[0]).startswith("-"):
        known = options_of(name)
        if "tasks" in (values := parse(words)):
            tasks = values["tasks"] or [SMALL_TASK]
            first = tasks[0] if Path(tasks[0]).suffix else next(iter(find_tasks(tasks[:1])))
            words = [*(word for word in words if word not in tasks), first]
    else:
        known = Path(words[1]).read_text() if words[1].startswith("scripts/") else ""
        words = [*words, SMALL_TASK] if "[TASK...]" in known else words
    added = [str(part) for option in SMALL if option in known for part in (option, SMALL[option]) if part is not None]
    if "refine" in words:
        added += ["--set", "aligner_steps=20"]
    if Path(policy := parse(words).get("policy", "")).parent.name == "checkpoints":
        load_policy(policy)  # so few steps have taught it nothing, so the shipped one acts in its place
        added += ["--policy", "stella"]
    return [*words, *added]


class Shell(ExitStack):
    """In the working folder. `lilo` runs in this process, so that imports and scenes are shared."""

    def __init__(self):
        super().__init__()
        self._servers = {}  # by the address in the page, the one that is listened on

    def run(self, command):
        assert can_run(command), command.line
        words = [_ADDRESS.sub(self._served, word) for word in command.words]
        match words:
            case ["make", *_]:
                for step in recipe_of(words) if tuple(words) not in _made else ():
                    self.run(step)
                _made.add(tuple(words))
            case ["lilo", "serve", *_]:
                self._serve(words)
            case ["lilo", *_]:
                assert self._lilo(reduced(words)) == 0, shlex.join(words)
            case _:
                print(subprocess.check_output(_installed(reduced(words)), text=True))

    def _lilo(self, words):
        with patch.object(sys, "argv", words):
            try:
                cli.main()
            except SystemExit as stop:
                return stop.code or 0

    def _serve(self, words):
        server = self.enter_context(subprocess.Popen(_installed(reduced(words)), stdout=subprocess.PIPE, text=True))
        self.callback(server.terminate)
        listening = _ADDRESS.search(server.stdout.readline())
        assert listening, shlex.join(words)
        self._servers.setdefault(f"ws://127.0.0.1:{parse(words)['port']}", listening[0])

    def _served(self, address):
        assert address[0] in self._servers, f"The page starts no server at {address[0]}. Mark the command."
        return self._servers[address[0]]


def _installed(words):
    """With this environment's programs."""
    programs = {"python": [sys.executable], "torchrun": [str(Path(sys.executable).with_name("torchrun"))]}
    if "-m" not in words:
        programs["lilo"] = [sys.executable, "-m", "lilo"]
    return [part for word in words for part in programs.get(word, [word])]
