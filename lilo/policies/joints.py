"""The policies that command joints: a StellaVLA trained on them, here or on a server, and Pi0.5 for DROID."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
from PIL import Image, ImageOps

from lilo.policies.loading import state_row
from lilo.policies.remote import RemotePolicy
from perception.poses import Array
from skills.steering import JointObservation
from stella import wire
from stella.errors import reading
from stella.query import Query

if TYPE_CHECKING:
    from stella.inference import Stella

_SPACES: dict[str, Literal["deltas", "droid"]] = {"joints": "deltas", "droid": "droid"}  # by preset


def joint_state(observation: JointObservation) -> np.ndarray:
    return np.append(state_row(observation.gripper), observation.joints).astype(np.float32)


@dataclass(frozen=True)
class JointStella:
    model: "Stella"
    space: Literal["deltas"] = "deltas"

    @property
    def image_size(self) -> int:
        return min(self.model.config.image_size)

    def act(self, observation: Any) -> Array:
        views = {"scene": observation.scene, "wrist": observation.image}
        images = [views[view] for view in self.model.config.views]
        return self.model.act(
            Query(images, joint_state(observation), observation.instruction, observation.demonstration)
        )


def connect(url: str) -> RemotePolicy:
    """The server at `url`, as the kind of policy that its preset says."""
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    if space := _SPACES.get(options.get("preset", "")):
        return RemoteJointPolicy(parts._replace(query=urlencode(options | {"preset": "openpi"})).geturl(), space)
    return RemotePolicy(url)


class RemoteJointPolicy(RemotePolicy):
    def __init__(self, url: str, space: Literal["deltas", "droid"]) -> None:
        super().__init__(url)
        self.space = space

    def act(self, observation: Any) -> Array:
        if self.space == "droid":  # what openpi's DROID example sends
            request = {
                "observation/exterior_image_1_left": self._padded(observation.scene),
                "observation/wrist_image_left": self._padded(observation.image),
                "observation/gripper_position": np.array([observation.closure]),
            }
        else:
            request = {wire.VIEW_KEYS["scene"]: observation.scene, wire.VIEW_KEYS["wrist"]: observation.image}
            request[wire.FULL_STATE_KEY] = joint_state(observation)
        request |= {wire.JOINTS_KEY: observation.joints, wire.PROMPT_KEY: observation.instruction}
        with reading("the policy server's answer", "Check the preset in the address."):
            return np.asarray(self._exchange(request)["actions"])[: self._preset.steps]

    def _padded(self, image: np.ndarray) -> np.ndarray:
        return np.asarray(ImageOps.pad(Image.fromarray(image), (self.image_size,) * 2, Image.Resampling.BILINEAR))
