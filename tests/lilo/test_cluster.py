"""`--ray`, on two real nodes that listen on loopback only."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from platformdirs import user_cache_dir

from lilo.policies.loading import load_policy
from lilo.runs.folder import RunFolder
from stella.lessons import read_lessons, shards_in

ROAMING = """
import os, pathlib, signal, time
import numpy as np, ray

class Policy:
    '''Kills its worker once, and waits until both nodes have been heard from.'''
    image_size = 0

    def act(self, observation):
        notes = pathlib.Path({notes!r})
        if not any(notes.iterdir()):
            (notes / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        (notes / ray.get_runtime_context().get_node_id()).write_text(os.getcwd())
        while len(list(notes.iterdir())) < 3:
            time.sleep(0.1)
        return np.zeros((1, 7))
"""

NODES = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(num_cpus=1, object_store_memory=10**8, include_dashboard=False, node_ip_address="127.0.0.1")
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""
LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}  # the first keeps it on loopback


@pytest.fixture(scope="module")
def cluster():
    """Its address, and the environment for joining it."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:  # a short path: it holds sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the network which cloud this is
        variables = os.environ | LOCAL | {"HOME": home, "RAY_TMPDIR": home, "XDG_CACHE_HOME": user_cache_dir()}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", NODES], cwd=home, env=variables, **pipes) as nodes:
            address = nodes.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address, variables


def test_a_cluster_gives_the_episodes_that_one_worker_does(cluster, reference, command, tmp_path):
    address, variables = cluster
    result = command(*reference.arguments, "--ray", address, "--out", "run", env=variables)
    assert (result.returncode, result.stderr) == (0, "")
    reference.check(tmp_path / "run")


def test_your_code_goes_to_both_nodes_and_a_dead_workers_episode_is_run_again(cluster, short_task, command, tmp_path):
    address, variables = cluster
    (notes := tmp_path / "notes").mkdir()
    (tmp_path / "roaming.py").write_text(ROAMING.format(notes=str(notes)))
    line = "--policy roaming:Policy --whole-task --max-steps 1 --trials 2 --timeout 300 --out run"
    result = command("eval", short_task, *line.split(), "--ray", address, env=variables)
    assert result.returncode == 0, result.stderr
    assert len(RunFolder(tmp_path / "run").read().episodes) == 2
    folders = [note.read_text() for note in notes.iterdir() if note.name != "died"]
    assert len(folders) == 2
    assert str(tmp_path) not in folders


def test_a_workers_complaint_is_one_line(cluster, short_task, command):
    address, variables = cluster
    result = command("eval", short_task, "--policy", "teachr", "--ray", address, env=variables)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Nearest valid names: teacher" in result.stderr


def test_collect_brings_back_shards_to_train_on_and_resumes(cluster, command, tmp_path):
    address, variables = cluster
    collect = ("collect", "--shards", 1, "--rounds", 1)
    assert command(*collect, "--ray", address, env=variables).returncode == 0
    (shard,) = shards_in(tmp_path / "data")
    lessons, written = read_lessons(shard), shard.stat().st_mtime_ns
    assert len({lesson.demonstration.instruction for lesson in lessons}) > 1
    assert any(lesson.takes for lesson in lessons)
    assert command(*collect).returncode == 0
    assert shard.stat().st_mtime_ns == written
    assert command("train", "data", "--steps", 1, "--out", "barely").returncode == 0
    assert load_policy(str(tmp_path / "barely"))[0].pool.instructions


def test_an_address_where_nothing_listens_is_refused(in_process):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, printed = in_process(f"eval two-mugs --ray 127.0.0.1:{closed.getsockname()[1]}")
    assert status == 2
    assert "No Ray cluster answers" in printed.err
