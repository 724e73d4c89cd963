"""Reading raw recordings, whatever wrote them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from stella.demonstration import Take
from stella.errors import StellaError, reading
from stella.lessons import read_takes
from stella.sources.hands import TAKE_FILE, read_hand_take
from stella.sources.lerobot import INFO_FILE, read_lerobot
from stella.sources.libero import read_hdf5

Reader = Callable[[Path], Iterable[Take]]
_BY_SUFFIX: dict[str, Reader] = {".hdf5": read_hdf5, ".h5": read_hdf5, ".safetensors": read_takes}


def read_recordings(path: Path) -> Iterator[Take]:
    """The takes in a file or a data set, or in all those under a folder."""
    found = list(_find(path))
    if not found:
        raise StellaError(
            f"{path} holds no recordings. Give LIBERO HDF5 files, a LeRobotDataset, "
            f"a folder with a {TAKE_FILE}, or what `lilo collect` wrote."
        )
    return (take for source, reader in found for take in _read(source, reader))


def _read(source: Path, reader: Reader) -> Iterator[Take]:
    with reading(source, "See docs/demonstrations.md for what it must hold."):
        yield from reader(source)


def _find(path: Path) -> Iterator[tuple[Path, Reader]]:
    if (path / INFO_FILE).is_file():
        yield path, read_lerobot
    elif (path / TAKE_FILE).is_file():
        yield path, read_hand_take
    elif path.is_dir():
        for child in sorted(path.glob("[!.]*")):
            yield from _find(child)
    elif path.is_file() and path.suffix.lower() in _BY_SUFFIX:
        yield path, _BY_SUFFIX[path.suffix.lower()]
