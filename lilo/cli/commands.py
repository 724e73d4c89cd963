"""The list of commands. A command's module is imported only when that command is called."""

from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperGroup

from lilo.errors import choose

# By heading and name: the function, within `lilo.cli`, and its help.
SECTIONS = {
    "Running tasks": {
        "tasks": ("listing:list_tasks", "List the built-in tasks and suites."),
        "plan": ("running:plan", "Print plans without running them, and check a planner's."),
        "run": ("running:run", "Run one episode, with a live display."),
        "eval": ("running:evaluate", "Measure success rate (SR) and average progress (AP)."),
        "see": ("seeing:see", "Draw and list what the cameras make of a task's scene."),
    },
    "Results": {
        "report": ("results:report", "Write a run's HTML page, and CSV, Markdown and LaTeX tables."),
        "export": ("results:export", "Write a run's episodes so that stock LIBERO can replay them."),
        "bench": ("bench:bench", "Time lilo, side by side with what it replaces."),
    },
    "Demonstrations": {
        "teach": ("teaching:teach", "Add a demonstration of each new step to ./lilo-pool, for runs here."),
        "collect": ("teaching:collect", "Record the teacher doing atomic skills in random layouts."),
        "annotate": ("pools:annotate", "Turn raw recordings into a pool of structured demonstrations."),
        "pool": ("pools:inspect_pool", "List, draw or export a pool."),
    },
    "Models": {
        "train": ("models:train", "Train a StellaVLA."),
        "serve": ("models:serve", "Serve a checkpoint over a websocket."),
        "import-stellavla": ("models:import_stellavla", "Convert a checkpoint that StellaVLA's authors released."),
    },
    "Set-up and robots": {
        "doctor": ("robots:doctor", "Check the installation, and a robot's devices. Nothing moves."),
        "calibrate": ("robots:calibrate", "Find where a camera is, from a ChArUco board."),
        "conform": ("robots:conform", "Move a robot a little, to check that it does what skills expect."),
        "record": ("robots:record", "Record one skill, shown with a leader arm or by guiding the arm."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


def function_of(command: str) -> Any:
    return resolve_name(f"lilo.cli.{COMMANDS[command][0]}")


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        _, summary = COMMANDS[choose("command", cmd_name, COMMANDS)]
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(cmd_name, help=summary)(function_of(cmd_name))
        return typer.main.get_command(alone)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])
