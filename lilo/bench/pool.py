"""Opening and querying a pool, and annotating recordings into one. The clock is processor time."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from lilo.bench import samples
from lilo.bench.rows import Row
from lilo.bench.turns import in_turns, python
from stella import similarity
from stella.annotation import grow_pool
from stella.demonstration import Lesson
from stella.lessons import add_to_index, write_lessons
from stella.pool import Pool

POOLS, TAKES, ROUNDS = (1_000, 10_000), (2, 20), 3
_STEPS, _SIDE = 120, 128  # as in LIBERO's recordings
_READ = """
import pathlib, sys, numpy, pydantic, rich
for path in pathlib.Path(sys.argv[1]).iterdir():
    path.read_bytes()
"""
_COMPRESS = """
import io, h5py, PIL.Image
with h5py.File({path!r}) as file:
    for demo in file["data"].values():
        for picture in (*demo["obs/agentview_rgb"][:], *demo["obs/eye_in_hand_rgb"][:]):
            PIL.Image.fromarray(picture).save(io.BytesIO(), "JPEG", quality=95, subsampling=0)
"""


def rows(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    for measure, sizes in ((_queries, POOLS), (_annotation, TAKES)):
        for size in sizes:
            with TemporaryDirectory() as folder:
                yield from measure(Path(folder), size, rng)


def _queries(root: Path, size: int, rng: np.random.Generator) -> Iterator[Row]:
    """A checkpoint's pool is one file, and one that `lilo annotate` made is a file for each take."""
    demonstrations = samples.demonstrations(size, rng)
    Pool(demonstrations).save(root / "one file")
    take = samples.recording(demonstrations[0], steps=2)  # a longer one would only slow the other side
    for number, each in enumerate(demonstrations):
        write_lessons(path := root / f"a file each/{number}.safetensors", lessons := [Lesson(each, recording=take)])
        add_to_index(path, lessons)
    for folder in (root / "one file", root / "a file each"):
        yield from _query(folder, f"pool of {size:,} in {folder.name}", demonstrations[0].instruction)


def _query(folder: Path, name: str, instruction: str) -> Iterator[Row]:
    ours, bare = in_turns(
        lambda: Pool.load(folder).retrieve(instruction)[0].images,
        lambda: sum(len(path.read_bytes()) for path in folder.iterdir()),
        rounds=ROUNDS,
    )
    yield Row(f"Open and query a {name}", ours, bare, "reading its bytes")
    questions = {"exact": instruction} | ({"reworded": f"now {instruction}"} if similarity.downloaded() else {})
    commands = [python("-m", "lilo", "pool", folder, "--find", question) for question in questions.values()]
    bare, *times = in_turns(python("-c", _READ, folder), *commands, rounds=ROUNDS)
    for kind, ours in zip(questions, times, strict=True):
        yield Row(f"`lilo pool --find`, {kind}, on a {name}", ours, bare, "a Python that reads its bytes")


def _annotation(root: Path, size: int, rng: np.random.Generator) -> Iterator[Row]:
    from stella.sources import read_recordings

    raw = root / "raw.hdf5"
    samples.write_hdf5(raw, (samples.recording(each, _STEPS, _SIDE) for each in samples.demonstrations(size, rng)))
    floor, against = _COMPRESS.format(path=str(raw)), "reading their frames and compressing them"
    ours, bare, command, process = in_turns(
        lambda: sum(1 for _ in grow_pool(Path(mkdtemp(dir=root)), read_recordings(raw))),
        lambda: exec(floor, {}),
        lambda: python("-m", "lilo", "annotate", raw, "--out", mkdtemp(dir=root))(),
        python("-c", floor),
        rounds=ROUNDS,
    )
    yield Row(f"Annotate {size} takes", ours, bare, against)
    yield Row(f"`lilo annotate` on {size} takes", command, process, f"a Python {against}")
