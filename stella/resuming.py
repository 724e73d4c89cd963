"""The saved state of a training run, from which it goes on exactly as if it had not stopped."""

import json
import shutil
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from stella import files
from stella.errors import StellaError, reading
from stella.pool import POOL_FOLDER

_RECORD = "training/run.json"


def read_record(out: Path) -> tuple[int, dict[str, Any]]:
    """The last saved step of the run in `out`, and what the run was made of."""
    if not (out / _RECORD).exists():
        return 0, {}
    with reading(out / _RECORD, "Choose another --out folder."):
        record = json.loads((out / _RECORD).read_text())
        if record["version"] != files.VERSION:
            raise ValueError("another version of lilo wrote it")
        return int(record["step"]), dict(record["identity"])


class SavedState:
    """A step's folder counts only once the record names it, so a kill at any moment leaves a whole one."""

    def __init__(self, out: Path, identity: dict[str, Any]) -> None:
        self._record, self._folder, self._identity = out / _RECORD, (out / _RECORD).parent, identity
        self.step, earlier = read_record(out)
        if changed := [name for name in earlier if earlier[name] != identity.get(name)]:
            raise StellaError(f"{out} holds a run with other {' and '.join(changed)}. Choose another --out folder.")
        if not self.step and (any(out.glob("*.safetensors")) or (out / POOL_FOLDER).exists()):
            raise StellaError(f"{out} already holds a model or a pool. Choose another --out folder.")

    def restore(self, accelerator: Accelerator) -> None:
        if self.step:
            with reading(self._folder / f"step-{self.step}", "Restore it, or choose another --out folder."):
                accelerator.load_state(str(self._folder / f"step-{self.step}"))

    def save(self, accelerator: Accelerator, step: int) -> None:
        accelerator.save_state(str(self._folder / f"step-{step}"), safe_serialization=False)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            with files.whole(self._record) as partial:
                partial.write_text(json.dumps({"version": files.VERSION, "identity": self._identity, "step": step}))
            for older in set(self._folder.glob("step-*")) - {self._folder / f"step-{step}"}:
                shutil.rmtree(older)
