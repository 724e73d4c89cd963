"""What an unsupported machine or a missing package is told. scripts/check_install.py tries whole installs."""

import ast
import os
import platform
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from robots import support
from robots.interface import SetupError
from stella import extras
from stella.errors import StellaError

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CORE = {package.name: package for package in map(Requirement, PROJECT["dependencies"])}
SOURCES = [path for top in ("lilo", "perception", "robots", "stella") for path in (ROOT / top).rglob("*.py")]


def pretend_installed(folder, name, version):
    """Whatever has `folder` first on its path takes this for the installed version."""
    (info := folder / f"{name}-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def one_line(result):
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("numpy", "2.1.0", r"numpy is 2.1.0, .*MPLib crashes.* install .*'numpy<2'"),
        ("mujoco", "3.4.0", r"mujoco is 3.4.0, .*changes contacts"),
        ("robosuite", "1.5.1", r"robosuite is 1.5.1, .* install .*robosuite==1.4.0"),
    ],
)
def test_an_unsupported_version_is_named(name, version, message, tmp_path, monkeypatch):
    pretend_installed(tmp_path, name, version)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SetupError, match=message):
        support.check_support.__wrapped__()


def test_another_platform_is_named(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(SetupError, match="need Linux on x86-64, and this is Linux aarch64"):
        support.check_support.__wrapped__()


@pytest.mark.parametrize(
    "code", ["lilo.run('two-mugs')", "lilo.evaluate('two-mugs')", "import robots.libero.simulator"]
)
def test_python_is_refused_before_the_simulator_or_mplib_is_loaded(code, tmp_path):
    pretend_installed(tmp_path, "numpy", "2.1.0")
    for module in ("mplib", "mujoco"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('loaded')")
    result = subprocess.run(
        [sys.executable, "-c", f"import lilo; {code}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "SetupError: numpy is 2.1.0" in result.stderr


def test_another_python_is_named():
    pretend = "import sys, runpy; sys.version_info, sys.version = (3, 13, 0), '3.13.0'; "
    codes = "runpy.run_module('lilo', run_name='__main__')", "from lilo import run"
    command, python = (
        subprocess.run([sys.executable, "-c", pretend + c], capture_output=True, text=True) for c in codes
    )
    assert "This is Python 3.13.0, and lilo needs 3.11" in one_line(command)
    assert "ImportError: This is Python 3.13.0" in python.stderr


def test_a_system_library_that_does_not_load_is_named_with_its_packages(command, tmp_path):
    (tmp_path / "libEGL.so.1").touch()
    result = command("run", "two-mugs", env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "MUJOCO_GL": "egl"})
    assert re.search(r"libEGL.so.1.*apt-get install libegl1", one_line(result))


def test_egl_without_a_driver_is_explained(command, tmp_path):
    result = command(
        "run", "two-mugs", env=os.environ | {"__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path), "MUJOCO_GL": "egl"}
    )
    assert re.search(r"EGL has no driver.*apt-get install .*libegl-mesa0", one_line(result))


def test_triton_is_loaded_before_anything_can_draw(tmp_path):
    (tmp_path / "triton.py").write_text("import sys; print('mujoco' in sys.modules)")
    assert subprocess.check_output([sys.executable, "-c", "import robots.libero"], cwd=tmp_path, text=True) == "False\n"


def test_the_checks_agree_with_what_is_installed():
    assert all(package.specifier == CORE[package.name].specifier for package in support.VERSIONS)
    script = (ROOT / "scripts/system-libraries.sh").read_text()
    assert " ".join(re.findall(r"^lib\S+ (.*)", script, re.MULTILINE)) == support.SYSTEM_PACKAGES


def test_a_missing_extra_names_the_command_for_this_python(in_process, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    status, printed = in_process("eval two-mugs --ray 127.0.0.1:1")
    problem, _, remedy = printed.err.partition("Run: ")
    assert (status, "`ray` extra" in problem) == (2, True)
    assert {sys.executable, "pip", "install", "ray"} < set(shlex.split(remedy))


def test_an_extra_brings_those_that_it_includes_and_not_the_core():
    with (
        pytest.raises(StellaError, match=r"franky-sim==.* 'franky-control.* pyserial$") as raised,
        extras.needs("franka-sim"),
    ):
        raise ImportError
    assert not {"mujoco", "lilo-stella"} & set(re.findall(r"[\w-]+", str(raised.value).partition(" install ")[2]))


def test_each_extra_that_the_code_names_exists():
    text = "".join(path.read_text() for path in SOURCES)
    named = re.findall(r'(?:with needs\(|import_sdk\("[\w.]+", )"([\w-]+)"', text)
    assert {"llm", "piper", "ray", "train", "yoloe"} < set(named) <= PROJECT["optional-dependencies"].keys()


def test_the_packages_for_a_gpu_machine_are_all_that_stella_imports():
    (line,) = re.findall(
        r"pip install --constraint constraints.txt ([^`]*?)\n\n", (ROOT / "docs/install.md").read_text()
    )
    listed = set(map(canonicalize_name, line.replace("\\", "").split()))
    optional = {Requirement(each).name for extra in PROJECT["optional-dependencies"].values() for each in extra}
    nodes = [node for path in (ROOT / "stella").rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    providers = metadata.packages_distributions()
    used = {canonicalize_name(each) for module in modules for each in providers.get(module.partition(".")[0], [])}
    core = set(map(canonicalize_name, CORE))
    assert used & core <= listed <= core
    assert used - core <= {*optional, extras.DISTRIBUTION, "anyio"}  # vla-eval brings anyio
