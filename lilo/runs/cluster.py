"""A Ray cluster as workers. Its nodes need lilo installed, and share no disk with this machine."""

import logging
import shutil
import socket
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lilo.errors import InputError
from robots.interface import SetupError
from stella.extras import needs

MAX_BYTES = 500e6  # Ray's limit on a job's files


@contextmanager
def connect(
    address: str, files: Mapping[str, Path], variables: dict[str, str]
) -> Iterator[tuple[Callable[..., Future[Any]], int, tuple[type[Exception], ...]]]:
    """A way to submit jobs, the number of cores, and the errors that mean that a worker died.

    Each of `files`, a file or a folder, appears under its name in the workers' working folder.
    """
    with needs("ray", SetupError):
        import ray
        from ray import exceptions
    _knock(address)

    @ray.remote(max_retries=0)
    def job(work: Callable[..., Any], *arguments: Any) -> Any:
        return work(*arguments)

    with TemporaryDirectory() as folder:
        _gather(files, Path(folder))
        environment = {"env_vars": variables} | ({"working_dir": folder} if files else {})
        try:
            ray.init(address, runtime_env=environment, logging_level=logging.ERROR)
            if not (cores := int(ray.cluster_resources().get("CPU", 0))):
                raise SetupError(f"The Ray cluster at {address} has no CPUs. Add a node to it.")
            deaths = exceptions.WorkerCrashedError, exceptions.NodeDiedError, exceptions.OutOfMemoryError
            yield lambda *arguments: job.remote(*arguments).future(), cores, (*deaths, exceptions.ObjectLostError)
        except exceptions.RayTaskError as error:
            raise error.cause from None
        except (exceptions.RayError, ConnectionError) as error:
            cause = "".join(str(error).strip().splitlines()[-1:])
            raise SetupError(f"The Ray cluster at {address} failed ({cause}). Check its nodes, and resume.") from None
        finally:
            ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), port), timeout=10).close()
    except (OSError, ValueError, OverflowError):
        raise InputError(f"No Ray cluster answers at {address!r}. Give the HOST:PORT of its head node.") from None


def _gather(files: Mapping[str, Path], folder: Path) -> None:
    if sum(file.stat().st_size for path in files.values() for file in (path, *path.rglob("*"))) > MAX_BYTES:
        raise InputError(f"The policy is over {MAX_BYTES / 1e6:g} MB, too much for Ray to send. Use `lilo serve`.")
    for name, path in files.items():
        (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / name)
