"""`--policy ws://host:port`: a policy that another process serves. A preset says how to talk to it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from pydantic import BaseModel, Field
from websockets import InvalidStatus, State, WebSocketException
from websockets.sync.client import connect

from lilo.plugins import MAX_IMAGE_SIZE
from lilo.policies.loading import OPEN_LOOP, state_row
from lilo.policies.task_policy import TaskObservation
from perception.poses import Array, Pose
from skills.policy import CHUNK, Observation
from stella import wire
from stella.actions import unnormalise
from stella.errors import StellaError, reading
from stella.release_data import read_statistics
from stella.states import OPENING, to_libero
from stella.template import StateText


class Preset(BaseModel, frozen=True, extra="forbid"):
    """Set in the address, as in `ws://gpu:8000?size=256&wrist_key=wrist_image`."""

    preset: Literal["openpi", "stellavla"] = "openpi"
    size: int | None = Field(None, ge=1, le=MAX_IMAGE_SIZE)  # of a picture
    steps: int | None = Field(None, ge=1, le=CHUNK)  # actions that run from each answer
    timeout: float = Field(60, gt=0)
    full_fidelity: bool = False  # stock LIBERO's pictures
    # openpi. An empty key is not sent.
    scene_key: str = wire.VIEW_KEYS["scene"]
    wrist_key: str = wire.VIEW_KEYS["wrist"]
    state_key: str = wire.STATE_KEY
    prompt_key: str = wire.PROMPT_KEY
    # stellavla
    statistics: Path | None = None
    suite: str = "libero_10"
    task_id: int = 0
    level: int = 0


class RemotePolicy:
    """It is shown what any policy is: the masked wrist view, and the gripper in the reference frame."""

    def __init__(self, url: str) -> None:
        with reading("the policy's address", "See docs/serving.md for its options."):
            parts = urlsplit(url)
            self._preset = preset = Preset.model_validate(dict(parse_qsl(parts.query, keep_blank_values=True)))
            self._name = f"The policy server at {parts.hostname}:{parts.port or 'its default port'}"
        self._address = parts._replace(query="").geturl()
        self._statistics = preset.statistics and read_statistics(preset.statistics, one_is_open=True)
        metadata = self._connect()
        self._ours = metadata.get("server") == "lilo"
        usual = max(metadata["image_size"]) if self._ours else {"openpi": 224, "stellavla": 256}[preset.preset]
        self.image_size, self.full_fidelity = preset.size or usual, preset.full_fidelity
        self._steps = preset.steps or (OPEN_LOOP if self._ours else CHUNK)

    def act(self, observation: Observation) -> Array:
        assert observation.image is not None
        ask: Callable[..., Array] = self._ask_openpi if self._preset.preset == "openpi" else self._ask_stellavla
        with reading("the policy server's answer", "Check the preset in the address."):
            return ask(observation, observation.image, state_row(observation.gripper))[: self._steps]

    def locate(self, observation: Observation) -> Pose:
        if not self._ours:
            return np.eye(4)
        assert observation.image is not None
        request = self._request(observation, observation.image, state_row(observation.gripper))
        return np.asarray(self._exchange(request | {wire.LOCATE_KEY: True})["frame"])

    def _ask_openpi(self, observation: Observation, image: np.ndarray, state: np.ndarray) -> Array:
        return np.asarray(self._exchange(self._request(observation, image, state))["actions"])

    def _request(self, observation: Observation, image: np.ndarray, state: np.ndarray) -> dict[str, Any]:
        preset = self._preset
        request = {
            preset.scene_key: np.zeros_like(image),  # as openpi fills in a camera that is absent
            preset.wrist_key: image,
            preset.state_key: to_libero(state[None])[0],
            preset.prompt_key: observation.instruction,
        }
        if self._ours:  # it must follow the demonstration whose approach pose was reached
            shown = observation.demonstration
            request |= {wire.FULL_STATE_KEY: state, wire.DEMONSTRATION_KEY: shown and shown.key}
        return {key: value for key, value in request.items() if key}

    def _ask_stellavla(self, observation: Observation, image: np.ndarray, state: np.ndarray) -> Array:
        preset, (x, y, z), (roll, pitch, yaw) = self._preset, StateText(state).position, StateText(state).rotation
        opening = round(100 * np.clip((float(state[OPENING]) - 0.005) / 0.075, 0, 1))
        example = preset.model_dump(include={"suite", "task_id", "level"}) | {
            "image": [np.zeros_like(image), image[:, ::-1]],  # their pictures are mirrored
            "lang": observation.instruction,
            "state": to_libero(state[None])[0],
            "state_text": f"end-effector position x={x} y={y} z={z} mm; "
            f"orientation roll={roll} pitch={pitch} yaw={yaw} deg; gripper open {opening}%",
            "episode_id": observation.instruction,  # their server keeps one demonstration for each id
        }
        reply = self._exchange({"examples": [example]})
        if not reply["ok"]:
            raise self._refusal(reply["error"]["message"])
        if "actions" in reply["data"]:
            return np.asarray(reply["data"]["actions"])[0]
        if not self._statistics:
            raise ValueError("its actions are normalised: add &statistics=PATH, its dataset_statistics.json")
        return unnormalise(np.asarray(reply["data"]["normalized_actions"])[0], self._statistics, binary_gripper=True)

    def _connect(self) -> dict[str, Any]:
        """Returns the server's metadata."""
        key = os.environ.get(wire.KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise StellaError(f"{wire.KEY_VARIABLE} holds a character that no key has. Set it again.")
        with self._talking():
            self._connection = connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                compression=None,
                max_size=wire.MAX_MESSAGE_BYTES,
                ping_interval=None,  # a server may be too busy to answer
                logger=wire.QUIET,
            ).__enter__()
        return self._receive()

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._connection.state is not State.OPEN:  # an earlier episode's fault
            self._connect()
        with self._talking():
            self._connection.send(wire.pack(request))
        return self._receive()

    def _receive(self) -> dict[str, Any]:
        with self._talking():
            try:
                frame = self._connection.recv(self._preset.timeout)
            except TimeoutError:
                self._connection.close_socket()  # or a late answer would be taken for the next one
                raise
        if isinstance(frame, str):
            self._connection.close_socket()
            raise self._refusal(frame)
        return wire.unpack(frame)

    def _refusal(self, text: str) -> StellaError:
        """A traceback ends with its cause."""
        return StellaError(f"{self._name} said: {''.join(text.strip().splitlines()[-1:])[:300]}")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:
            status = error.response.status_code
            raise StellaError(f"{self._name} answered {status}. Check the address and {wire.KEY_VARIABLE}.") from None
        except TimeoutError:
            raise StellaError(f"{self._name} did not answer in time. Add ?timeout=SECONDS to the address.") from None
        except (OSError, WebSocketException):
            raise StellaError(f"{self._name} cannot be reached, or hung up. Check that it is running.") from None


class RemoteTaskPolicy(RemotePolicy):
    """A whole-task policy. It is sent what openpi's LIBERO example sends, whose pictures are mirrored."""

    def act(self, observation: TaskObservation) -> Array:  # type: ignore[override]
        preset = self._preset
        if preset.preset != "openpi":
            raise StellaError("A whole-task policy's server must speak openpi's protocol. Leave out the preset.")
        views = {preset.scene_key: observation.image, preset.wrist_key: observation.wrist_image}
        request: dict[str, Any] = {key: np.fliplr(image) for key, image in views.items() if image is not None}
        request |= {preset.state_key: observation.state, preset.prompt_key: observation.instruction}
        with reading("the policy server's answer", "Check the keys in the address."):
            reply = self._exchange({key: value for key, value in request.items() if key})
            return np.asarray(reply["actions"])[: preset.steps]
