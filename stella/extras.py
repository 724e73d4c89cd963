"""lilo's optional packages, and the command that installs them. Any of lilo's packages may import this module."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata

from packaging.requirements import Requirement

from stella.errors import StellaError

DISTRIBUTION = "lilo-stella"


@contextmanager
def needs(extra: str, kind: type[Exception] = StellaError) -> Iterator[None]:
    """Around the import of something that an extra brings."""
    try:
        yield
    except ImportError as error:
        raise kind(f"This needs lilo's `{extra}` extra ({error}). Run: {install_command(packages_of(extra))}") from None


def packages_of(extra: str = "") -> list[Requirement]:
    """What an extra adds or, without one, what lilo always needs on this platform."""
    packages = []
    for package in map(Requirement, metadata.requires(DISTRIBUTION) or ()):
        if _applies(package, extra) and not (extra and _applies(package, "")):
            if package.name == DISTRIBUTION:
                packages += [each for included in sorted(package.extras) for each in packages_of(included)]
            else:
                packages.append(package)
    return packages


def version_of(package: Requirement) -> str | None:
    """None if it is not installed."""
    return next((found.version for found in metadata.distributions(name=package.name)), None)


def install_command(packages: Iterable[Requirement]) -> str:
    """It names the packages and not lilo, which is on no index, and may have been installed without its simulator."""
    by_uv = (metadata.distribution(DISTRIBUTION).read_text("INSTALLER") or "").strip() == "uv"
    pip = ["uv", "pip", "install", "--python", sys.executable] if by_uv else [sys.executable, "-m", "pip", "install"]
    return shlex.join([*pip, *(f"{package.name}{package.specifier}" for package in packages)])


def _applies(package: Requirement, extra: str) -> bool:
    return package.marker is None or package.marker.evaluate({"extra": extra})
