"""openpi's wire format: msgpack, with NumPy arrays as maps."""

import logging
from typing import Any

import msgpack
import numpy as np

from stella.errors import reading

MAX_MESSAGE_BYTES = 16 << 20
KEY_VARIABLE = "LILO_API_KEY"
QUIET = logging.Logger("websockets", logging.CRITICAL)  # it would log headers, and the key with them
# An observation's keys in openpi's LIBERO example, and those that we add.
VIEW_KEYS = {"scene": "observation/image", "wrist": "observation/wrist_image"}
STATE_KEY, JOINTS_KEY, PROMPT_KEY = "observation/state", "observation/joint_position", "prompt"
FULL_STATE_KEY, DEMONSTRATION_KEY, LOCATE_KEY = "lilo/state", "lilo/demonstration", "lilo/locate"


def pack(message: Any) -> bytes:
    return msgpack.packb(message, default=_from_numpy)


def unpack(frame: bytes | str) -> dict[str, Any]:
    with reading("the message", "Send one binary msgpack map, as openpi-client does."):
        message = msgpack.unpackb(frame, object_hook=_to_numpy, max_array_len=1 << 16, max_map_len=1 << 10)
        if not isinstance(message, dict):
            raise ValueError("it is not a map")
        return message


def _from_numpy(value: np.ndarray | np.generic) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray):
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}


def _to_numpy(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], np.dtype(fields[b"dtype"])).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields
