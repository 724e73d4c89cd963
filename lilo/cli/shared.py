"""The arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

TaskArgument = Annotated[str, Argument(help="A task that `lilo tasks` lists, or a YAML or .bddl file.")]
WorkersOption = Annotated[int | None, Option(min=1, max=256, help="Processes.", show_default="one per core")]
RayOption = Annotated[str | None, Option(help="Run on the Ray cluster at this HOST:PORT.")]
PolicyOption = Annotated[str, Option(help="stella, teacher, a checkpoint folder, ws://host:port, or module:object.")]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
SKILL_HELP = "A kind of skill of your own, as module:object."
SkillsOption = Annotated[list[str] | None, Option("--skill", help=SKILL_HELP)]
