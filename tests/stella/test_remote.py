"""`--policy ws://...`, against our own server and against stand-ins for openpi's and the authors'."""

import json
import threading
from contextlib import ExitStack

import numpy as np
import pytest
from openpi_client import msgpack_numpy
from websockets.sync.server import serve

from lilo.policies.loading import StellaPolicy
from lilo.policies.remote import RemotePolicy
from lilo.runs.provenance import SHIPPED
from perception.poses import make_pose, turn
from robots.interface import GripperState
from skills.policy import Observation
from stella.building import starting_model
from stella.config import Design
from stella.errors import StellaError
from stella.inference import Stella
from stella.pool import POOL_FOLDER, Pool
from stella.recipe import Recipe
from stella.server import Server

ACTIONS = np.linspace(-1, 1, 70).reshape(10, 7)


@pytest.fixture
def observation(lessons):
    pose = make_pose(np.array([0.1, -0.2, 0.3]), turn(np.array([3, 0, 0])))
    gripper = GripperState(pose=pose, velocity=np.full(6, 0.1), opening=0.05, commanded_opening=0.02)
    demonstration = lessons[1].demonstration
    return Observation(lessons[0].recording.images(0)[0], gripper, demonstration.instruction, demonstration, 0)


@pytest.fixture
def peer():
    """Starts a server that gives one reply to every request, in openpi's own encoding. None is no reply."""
    with ExitStack() as servers:

        def started(reply):
            requests = []

            def talk(connection):
                connection.send(msgpack_numpy.packb({}))
                for frame in connection:
                    requests.append(msgpack_numpy.unpackb(frame))
                    if reply is not None:
                        connection.send(reply if isinstance(reply, str) else msgpack_numpy.packb(reply))

            server = servers.enter_context(serve(talk, "127.0.0.1", 0))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return f"ws://127.0.0.1:{server.socket.getsockname()[1]}", requests

        yield started


def test_our_server_acts_as_the_model_does_in_process(listen, lessons, observation, monkeypatch):
    stella = Stella(starting_model(lessons, Recipe(model=Design(views=["wrist"]))))
    url = listen(Server(stella, Pool(lesson.demonstration for lesson in lessons), api_key="sesame"))
    with pytest.raises(StellaError, match=r"answered 401.*LILO_API_KEY"):
        RemotePolicy(url)
    monkeypatch.setenv("LILO_API_KEY", "sesame")
    remote = RemotePolicy(url)
    assert remote.image_size == 64
    assert np.array_equal(remote.act(observation), StellaPolicy(stella).act(observation))


def test_our_server_locates_as_the_model_does_in_process(listen):
    stella, pool = Stella.load(SHIPPED), Pool.load(SHIPPED / POOL_FOLDER)
    shown = pool.exact("pick butter")[0]
    gripper = GripperState(make_pose(shown.states[0, :3] + [0.015, 0, 0], shown.rotations[0]), np.zeros(6), 0.08, 0.08)
    observation = Observation(shown.images[0], gripper, shown.instruction, shown, 0)
    frame = RemotePolicy(listen(Server(stella, pool))).locate(observation)
    assert np.array_equal(frame, StellaPolicy(stella).locate(observation))
    assert frame[:3, 3] == pytest.approx([0.015, 0, 0], abs=0.004)


def test_the_address_sets_openpis_keys(peer, observation):
    url, requests = peer({"actions": ACTIONS})
    remote = RemotePolicy(f"{url}?scene_key=&wrist_key=hand&steps=5")
    assert np.array_equal(remote.act(observation), ACTIONS[:5])
    assert (remote.image_size, set(requests[0])) == (224, {"hand", "observation/state", "prompt"})
    assert np.array_equal(requests[0]["hand"], observation.image)
    assert np.allclose(requests[0]["observation/state"], [0.1, -0.2, 0.3, 3, 0, 0, 0.025, -0.025])


def test_the_authors_libero_server_is_sent_state_text_and_its_actions_are_scaled(peer, observation, tmp_path):
    url, requests = peer({"ok": True, "data": {"normalized_actions": ACTIONS[None, :8]}})
    with pytest.raises(StellaError, match="add &statistics=PATH"):
        RemotePolicy(f"{url}?preset=stellavla").act(observation)
    action = {"min": [0] * 7, "max": [0.5] * 7, "mask": [True] * 6 + [False]}
    (tmp_path / "s.json").write_text(json.dumps({"franka": {"action": action}}))
    actions = RemotePolicy(f"{url}?preset=stellavla&statistics={tmp_path / 's.json'}").act(observation)
    assert np.allclose(actions[:, :6], (ACTIONS[:8, :6] + 1) / 4)
    assert actions[:, 6].tolist() == [1] * 7 + [-1]
    (example,) = requests[1]["examples"]
    assert example["state_text"] == (
        "end-effector position x=100 y=-200 z=300 mm; orientation roll=172 pitch=0 yaw=0 deg; gripper open 60%"
    )
    assert np.array_equal(example["image"][1], observation.image[:, ::-1])


def test_the_authors_arena_server_scales_its_own_actions(peer, observation):
    url, _ = peer({"ok": True, "data": {"normalized_actions": 0 * ACTIONS[None], "actions": ACTIONS[None]}})
    assert np.array_equal(RemotePolicy(f"{url}?preset=stellavla").act(observation), ACTIONS[:8])


@pytest.mark.parametrize(
    ("reply", "options", "message"),
    [
        ("Traceback:\n  in infer\nKeyError: 'image'\n", "", r"said: KeyError: 'image'$"),
        ({"ok": False, "error": {"message": "no suite"}}, "preset=stellavla", "said: no suite"),
        ({"ok": True}, "", "missing 'actions'.*Check the preset"),
        (None, "timeout=0.5", "did not answer in time"),
        ({}, "sise=3", "sise: Extra inputs"),
    ],
)
def test_a_fault_is_one_line(peer, observation, reply, options, message):
    with pytest.raises(StellaError, match=message):
        RemotePolicy(f"{peer(reply)[0]}?{options}").act(observation)
