"""The live display of an episode's skills, and the questions that interrupt it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.live import Live
from rich.prompt import Confirm
from rich.table import Table
from rich.text import Text

from lilo.display import console, table
from lilo.tasks.task import MAX_SKILLS
from orchestrator.events import (
    Backtracked,
    Event,
    Listener,
    Replanned,
    SkillFailed,
    SkillPassed,
    SkillSkipped,
    Stage,
    StageStarted,
)
from robots.interface import SetupError
from skills.kinds import Skill

_showing: list[Live] = []


class SkillBoard:
    """The skills of an episode, with their attempts and recoveries."""

    def __init__(self, title: str, skills: Sequence[Skill]) -> None:
        self._title, self.most_rows = title, MAX_SKILLS
        self._skills: list[Skill] = []
        self._states: list[Text] = []
        self._attempts: list[int] = []
        self._notes: list[str] = []
        self._add(skills, "setting up")

    def _add(self, skills: Sequence[Skill], state: str) -> None:
        self._first = self._current = len(self._skills)
        self._states += [Text(state * (index == 0), "dim") for index in range(len(skills))]
        self._attempts += [0] * len(skills)
        self._notes += [""] * len(skills)
        self._skills += skills

    def on_event(self, event: Event) -> None:
        if isinstance(event, Replanned):
            self._add(event.skills, "new plan")
            return
        position = self._current = self._first + event.position
        match event:
            case StageStarted(skill=skill) if skill is not self._skills[position]:
                self._states[position] = Text(f"first: {skill.instruction}", "yellow")
            case StageStarted(stage=stage):
                self._attempts[position] += stage is Stage.REACHING
                self._states[position] = Text(stage, "yellow")
            case SkillPassed():
                self._states[position] = Text("done", "green")
            case SkillSkipped():
                self._states[position] = Text("already done", "green")
            case SkillFailed(cause=cause):
                self._states[position], self._notes[position] = Text("failed", "red"), cause
            case Backtracked(to=pick):
                self._notes[position] += f", back to {self._first + pick + 1}"

    def __rich__(self) -> Table:
        board = table("", "skill", "state", "attempts", "last recovery", title=self._title)
        first = max(0, min(self._current - self.most_rows // 2, len(self._skills) - self.most_rows))
        for row in range(len(self._skills))[first : first + self.most_rows]:
            attempts = str(self._attempts[row] or "")
            board.add_row(str(row + 1), self._skills[row].instruction, self._states[row], attempts, self._notes[row])
        return board


@contextmanager
def skill_display(title: str, skills: Sequence[Skill], show: bool) -> Iterator[Listener]:
    board = SkillBoard(title, skills)
    if not show:
        yield board.on_event
        return
    board.most_rows = max(3, console.height - 6)
    live = Live(board, console=console, refresh_per_second=4)
    _showing.append(live)
    try:
        live.start(refresh=True)
        yield board.on_event
    finally:
        _showing.remove(live)
        board.most_rows = MAX_SKILLS
        live.stop()
        if not console.is_terminal:  # there `Live` leaves its last line open
            console.line()


def ask_whether(question: str) -> bool:
    """Until it is answered. A live display gives way meanwhile."""
    for live in _showing:
        live.stop()
    try:
        return Confirm.ask(Text(question), console=console)
    except EOFError:
        raise SetupError("An operator is to verify, but nobody can answer. Use `lilo run` in a terminal.") from None
    finally:
        for live in _showing:
            live.start()
