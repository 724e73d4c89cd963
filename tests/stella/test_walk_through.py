"""The documented way from raw recordings to a served policy, and the commands around it."""

import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from lilo import InputError
from lilo.cli import models, pools
from stella import bench
from stella.config import SMALL
from stella.errors import StellaError
from stella.sources import read_recordings

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def as_arguments(line):
    program, *rest = shlex.split(line)
    return [sys.executable, *{"python": [], "lilo": ["-m", "lilo"]}[program], *rest]


def test_raw_hdf5_becomes_a_policy_that_openpis_client_can_ask(examples, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(examples)
    monkeypatch.chdir(tmp_path)
    for simulator in ("libero", "mplib", "mujoco", "open3d", "robosuite"):  # none of it may be needed
        Path(f"{simulator}.py").write_text("raise ImportError")
    *steps, serve, ask = "".join(blocks("training.md", "sh")).splitlines()
    for line in steps:
        subprocess.run(as_arguments(line), check=True)
    assert Image.open("sheet.png").width == 6 * 192

    with subprocess.Popen(as_arguments(serve.replace("8000", "0")), stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().rpartition(":")[2].strip()
            said = subprocess.check_output(as_arguments(ask.replace("8000", str(int(port)))), text=True, timeout=120)
        finally:
            server.terminate()
    assert said == "actions (8, 7), following: put the block on the plate\n"

    exec(*blocks("serving.md", "python"), {})
    assert capsys.readouterr().out.startswith("(8, 7) (2, 8, 7)")


def test_the_pool_command_exports_what_an_instruction_finds(command, pool_folder, tmp_path):
    result = command("pool", pool_folder, "--find", "Put the cup in the sink.", "--lerobot", "cups")
    assert (result.returncode, result.stderr) == (0, "")
    assert [take.instruction for take in read_recordings(tmp_path / "cups")] == ["put the cup in the sink"] * 3


def test_a_checkpoints_pool_is_drawn_in_the_format_named(checkpoint, tmp_path):
    pools.inspect_pool(checkpoint, sheet=tmp_path / "sheet.jpg")
    assert Image.open(tmp_path / "sheet.jpg").format == "JPEG"
    with pytest.raises(StellaError, match=r"in \.png or \.jpg"):
        pools.inspect_pool(checkpoint, sheet=tmp_path / "sheet")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("annotate nowhere", "holds no recordings"),
        ("annotate . --endpoint http://127.0.0.1/v1", "needs --vlm"),
        ("train", "holds no demonstrations"),
        (f"train --out '{__file__}'", "is a file"),
        ("train --set steps", "has no value"),
        ("serve --protocol http", "openpi"),
        ("bench --model huge", "small"),
    ],
)
def test_bad_input_is_one_line(command, tmp_path, line, message):
    result = command(*shlex.split(line))
    assert (result.returncode, result.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in result.stderr


@pytest.mark.parametrize("protocol", ["openpi", "vla-eval"])
def test_a_port_in_use_is_explained(checkpoint, protocol):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Choose another --port"):
        models.serve(checkpoint, protocol=protocol, port=taken.getsockname()[1])


def test_the_benchmark_runs(monkeypatch):
    monkeypatch.setitem(bench.SHAPES, "4b", bench.SHAPES["4b"].model_copy(update={"qwen": SMALL}))
    steps = [seconds for shape in bench.SHAPES for seconds in bench.time_steps(shape, rounds=2)]
    assert min(steps) > 0
