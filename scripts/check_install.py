"""Installs the last commit as users do, each way in a new environment outside the checkout, and uses it there.

python scripts/check_install.py [wheel] [git] [server] [--first torch==2.13.0]
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = "lilo", "orchestrator", "perception", "robots", "skills", "stella"
TASK = "examples/two-boxes.yaml"


class Machine:
    """An empty environment, working folder and home folder."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder / "env", with_pip=True)
        self.folder = folder
        self._installing = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self._installing["PATH"] = f"{folder / 'env/bin'}:{os.environ['PATH']}"
        self._using = {name: value for name, value in self._installing.items() if not name.startswith(("XDG", "LILO"))}
        self._using["HOME"] = str(folder / "home")
        (folder / "home").mkdir()

    def pip(self, *arguments: object) -> None:
        line = ["pip", *map(str, arguments), "--quiet"]
        print("$", shlex.join(line), flush=True)
        subprocess.run(line, cwd=self.folder, env=self._installing, check=True)

    def start(self, line: str) -> subprocess.Popen[str]:
        print("$", line, flush=True)
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(shlex.split(line), cwd=self.folder, env=self._using, **piped)

    def run(self, line: str, status: int = 0) -> str:
        process = self.start(line)
        print(printed := process.communicate()[0], end="", flush=True)
        if process.returncode != status:
            sys.exit(f"Its exit status is {process.returncode}, not {status}.")
        return printed

    def run_after_remedy(self, line: str) -> None:
        """The command must refuse, and work once the pip command that it prints has run."""
        self.pip(*shlex.split(self.run(line, status=2).partition(" -m pip ")[2]))
        self.run(line)


def build_wheel(checkout: Path, folder: Path) -> Path:
    """It must hold every file of the packages, and nothing else."""
    Machine(folder).pip("wheel", "--no-deps", checkout)
    (wheel,) = folder.glob("*.whl")
    held = {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name}
    tracked = set(subprocess.check_output(["git", "ls-files", *PACKAGES], cwd=checkout, text=True).splitlines())
    if held != tracked:
        sys.exit(f"The wheel lacks {sorted(tracked - held)}, and should not hold {sorted(held - tracked)}.")
    print(f"{wheel.name}: {len(held)} files, {wheel.stat().st_size / 1e6:.1f} MB")
    return wheel


def check_whole(machine: Machine, source: object) -> None:
    machine.pip("install", source)
    machine.run(f"lilo run {TASK} --no-video --out run")
    machine.run("lilo report run")
    machine.run("lilo doctor")


def check_server(machine: Machine, checkout: Path) -> None:
    """As docs/install.md says."""
    page = (checkout / "docs/install.md").read_text().replace("\\\n", "")
    (packages,) = re.findall(r"pip install --constraint constraints.txt (.*)", page)
    machine.pip("install", "--no-deps", checkout)
    machine.pip("install", "--no-warn-conflicts", "--constraint", checkout / "constraints.txt", *packages.split())
    machine.run("python examples/libero_sample.py raw/block_demo.hdf5")
    machine.run("lilo annotate raw --out pool")
    machine.run("lilo pool pool --sheet sheet.png")
    machine.run_after_remedy("lilo pool pool --lerobot exported")
    machine.run_after_remedy("lilo train pool --out trained --steps 2 --set groups=4 --set warm_up=1")
    machine.pip("install", "--no-deps", "openpi-client")
    with machine.start("lilo serve trained --port 0") as server:
        try:
            print(printed := next(iter(server.stdout or ()), ""), end="")
            machine.run(f"python examples/ask_server.py {printed.rpartition(' ')[2].strip()}")
        finally:
            server.terminate()
    machine.run(f"lilo run {TASK}", status=2)


def main() -> None:
    ways = ["wheel", "git", "server"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", help=f"of {ways}; all by default")
    parser.add_argument("--first", nargs="+", default=[], help="what to install first, such as torch's CPU build")
    options = parser.parse_args()
    if set(options.ways) - set(ways):
        parser.error(f"The ways are {ways}.")
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "checkout")
        subprocess.run(["git", "clone", "--quiet", ROOT, checkout], check=True)
        sources = {"wheel": build_wheel(checkout, Path(scratch, "build")), "git": f"git+{checkout.as_uri()}"}
        for way in options.ways or ways:
            with tempfile.TemporaryDirectory() as folder:
                machine = Machine(Path(folder))
                (machine.folder / "examples").symlink_to(checkout / "examples")
                if options.first:
                    machine.pip("install", *options.first)
                if way == "server":
                    check_server(machine, checkout)
                else:
                    check_whole(machine, sources[way])
            print(f"The {way} install works.\n")


if __name__ == "__main__":
    main()
