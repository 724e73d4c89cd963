"""MPLib's compiled core, without its `Planner`: that imports TOPP-RA and Matplotlib, which take half a second."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

_NAME = "mplib.pymp"


def _load() -> Any:
    package = find_spec("mplib")
    spec = package and PathFinder.find_spec(_NAME, package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("No module named 'mplib'", name="mplib")
    spec.loader.exec_module(module := module_from_spec(spec))
    sys.modules.pop(_NAME, None)  # so that a later `import mplib` goes as usual
    return module


mplib = sys.modules.get(_NAME) or _load()
fcl, OMPLPlanner = mplib.collision_detection.fcl, mplib.planning.ompl.OMPLPlanner
