"""Asks `lilo serve` for a chunk of actions, with openpi's own client. Give the server's address."""

import sys

import numpy as np
from openpi_client.websocket_client_policy import WebsocketClientPolicy

reply = WebsocketClientPolicy(sys.argv[1]).infer(
    {
        "observation/image": np.zeros((224, 224, 3), np.uint8),
        "observation/wrist_image": np.zeros((224, 224, 3), np.uint8),
        "observation/state": np.array([0, -0.2, 1.05, 3.2, 0, 0, 0.04, -0.04]),
        "prompt": "put the block on the plate",
    }
)
print(f"actions {reply['actions'].shape}, following: {reply['demonstration']}")
