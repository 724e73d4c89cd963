"""A run on disk. It stays readable wherever its writer is stopped."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from lilo.errors import InputError
from lilo.records import Episode, Label, Settings, Trajectory, Trial, Unscored
from stella.documents import locate, other_version
from stella.files import whole

Record = TypeVar("Record", bound=Label)

_SETTINGS = TypeAdapter(Settings)
_SHOWN = "demonstrations/"


class Run(NamedTuple):
    settings: Settings
    episodes: list[Episode]
    errors: list[Unscored]

    @property
    def missing(self) -> int:
        """The episodes that have not been run yet."""
        return len(self.settings.orders) * self.settings.trials - len(self.episodes) - len(self.errors)


def describe(trials: Sequence[Trial], policy_hash: str | None, versions: dict[str, str], count: int = 1) -> Settings:
    """The settings for `count` episodes like each of `trials`."""
    orders = {f"{trial.name}/{trial.order}": list(map(str, trial.skills)) for trial in trials}
    tasks = {trial.name: trial.task for trial in trials}
    return Settings(trials[0].options.described(), tasks, orders, count, policy_hash, versions)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = locate(path)
        self._settings, self._summary = self.path / "run.json", self.path / "summary.json"
        self._episodes, self._errors = self.path / "episodes.jsonl", self.path / "errors.jsonl"

    @contextmanager
    def writing(self, settings: Settings, resume: bool = False) -> Iterator[Self]:
        """Start a run or, with `resume`, take up one that has the same settings. One process writes at a time."""
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another lilo is writing to {self.path}. Wait, or choose another --out.") from None
        with lock:
            if self._episodes.exists() and self._episodes.stat().st_size:
                if not resume:
                    raise InputError(f"{self.path} already holds a run. Choose another --out folder, or delete it.")
                self._refuse_other(settings)
            else:
                self._errors.unlink(missing_ok=True)
            with self._saving():
                (self.path / "trajectories").mkdir(exist_ok=True)
                self._summary.unlink(missing_ok=True)
                _replace(self._settings, _SETTINGS.dump_json(settings, indent=1))
                for path in filter(Path.exists, (self._episodes, self._errors)):
                    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
                self._episodes.touch()
            yield self

    def add(self, record: Episode | Unscored, trajectory: Trajectory | None) -> None:
        """The record comes last, and counts only once its line is whole."""
        with self._saving():
            if trajectory:
                pictures = {_SHOWN + key: images for key, images in trajectory.demonstrations.items()}
                np.savez(self._trajectory(record), states=trajectory.states, actions=trajectory.actions, **pictures)
            with (self._episodes if isinstance(record, Episode) else self._errors).open("ab") as file:
                file.write(record.model_dump_json().encode() + b"\n")

    def write_summary(self, summary: dict[str, Any]) -> None:
        with self._saving():
            _replace(self._summary, json.dumps(summary, indent=1).encode() + b"\n")

    def read(self) -> Run:
        """An error counts until its episode has been run again."""
        if not self._episodes.is_file():
            raise InputError(f"{self.path} has no episodes.jsonl. Give the --out folder of `lilo run` or `lilo eval`.")
        with self._reading():
            episodes, errors = _lines(self._episodes, Episode), _lines(self._errors, Unscored)
            unscored = [errors[key] for key in sorted(errors.keys() - episodes.keys())]
            settings = _SETTINGS.validate_json(self._settings.read_bytes())
            return Run(settings, [episodes[key] for key in sorted(episodes)], unscored)

    def trajectory(self, episode: Episode) -> Trajectory:
        try:
            with np.load(path := self._trajectory(episode)) as arrays:
                pictures = {key.removeprefix(_SHOWN): arrays[key] for key in arrays if key.startswith(_SHOWN)}
                return Trajectory(arrays["states"], arrays["actions"], pictures)
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{path} is damaged. Restore it, or run its episode again in another folder.") from None

    def _trajectory(self, record: Label) -> Path:
        return self.path / "trajectories" / f"{quote(record.name, safe='')}.npz"

    def _refuse_other(self, settings: Settings) -> None:
        with self._reading():
            old = _SETTINGS.validate_json(self._settings.read_bytes())
        grown = replace(old, trials=max(old.trials, settings.trials))
        if difference := _difference(*(_SETTINGS.dump_python(each, mode="json") for each in (grown, settings))):
            raise InputError(f"{self.path} holds a run with other settings ({difference}). Choose another --out.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            for problem in error.errors():
                if problem["loc"] == ("version",) and isinstance(problem["input"], int):
                    raise InputError(f"{self.path}: {other_version(problem['input'])}") from None
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
            raise InputError(f"{self.path} is damaged ({cause}). Restore it, or run again in another folder.") from None

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = "The episodes so far are kept. Make room, and run the same command with this --out to go on."
            raise InputError(f"Cannot write to {self.path} ({error.strerror or error}). {remedy}") from None


def _lines(path: Path, kind: type[Record]) -> dict[tuple[str, str, int], Record]:
    *complete, _ = (path.read_bytes() if path.exists() else b"").split(b"\n")
    return {record.key: record for record in map(kind.model_validate_json, complete)}


def _replace(path: Path, content: bytes) -> None:
    with whole(path) as partial:
        partial.write_bytes(content)


def _difference(old: Any, new: Any, place: str = "") -> str | None:
    if old == new:
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        key = next(key for key in old | new if old.get(key, ...) != new.get(key, ...))
        return _difference(old.get(key, "absent"), new.get(key, "absent"), f"{place}.{key}")
    was, now = ("given" if isinstance(each, dict) else f"{each!s:.40}" for each in (old, new))
    return f"{place[1:]} was {was}, and is now {now}"
