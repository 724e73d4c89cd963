"""A model server for the vla-eval harness, whose benchmarks have their own protocol."""

from collections.abc import Callable
from typing import Any

import anyio
from vla_eval import specs
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async

from stella import wire
from stella.errors import StellaError, reading
from stella.inference import Stella
from stella.observations import Interpreter
from stella.pool import Pool
from stella.query import Query
from stella.server import warm_up

_CAMERAS = {"scene": "agentview", "wrist": "wrist"}


class HarnessServer(PredictModelServer):
    def __init__(self, stella: Stella, pool: Pool, max_batch: int = 16) -> None:
        if stella.config.joints:
            raise StellaError(
                "vla-eval's LIBERO benchmarks send no joint angles. Serve this model with openpi's protocol."
            )
        super().__init__(chunk_size=stella.config.chunk, max_batch_size=max_batch, max_wait_time=0)
        self._stella, self._interpreter = stella, Interpreter(stella.config, pool)
        warm_up(stella, pool)

    async def run(self, host: str, port: int, ready: Callable[[int], None]) -> None:
        async with anyio.create_task_group() as tasks:
            ready(await tasks.start(serve_async, self, host, port))

    async def on_observation(self, obs: Any, ctx: Any) -> None:
        self._parse(obs)  # a faulty one is refused before it can fail a batch
        await super().on_observation(obs, ctx)

    def predict_batch(self, obs_batch: list[Any], ctx_batch: list[Any]) -> list[Any]:
        queries = [self._interpreter.complete(self._parse(observation)) for observation in obs_batch]
        return [{"actions": chunk} for chunk in self._stella.act_batch(queries)]

    def get_observation_params(self) -> dict[str, Any]:
        """Without the last, rotation vectors jump sign where the training data's do not."""
        return {"send_wrist_image": "wrist" in self._stella.config.views, "send_state": True, "quat_no_antipodal": True}

    def get_observation_spec(self) -> dict[str, Any]:
        cameras = {_CAMERAS[view]: specs.IMAGE_RGB for view in self._stella.config.views}
        return cameras | {"state": specs.STATE_EEF_POS_AA_GRIP, "language": specs.LANGUAGE}

    def get_action_spec(self) -> dict[str, Any]:
        return {"position": specs.POSITION_DELTA, "rotation": specs.ROTATION_AA, "gripper": specs.GRIPPER_CLOSE_POS}

    def _parse(self, observation: Any) -> Query:
        with reading("the observation", "Let the benchmark send the wrist image and the state."):
            views = {wire.VIEW_KEYS[view]: observation["images"][_CAMERAS[view]] for view in self._stella.config.views}
            rest = {wire.STATE_KEY: observation["states"], wire.PROMPT_KEY: observation["task_description"]}
        return self._interpreter.parse(views | rest)
