"""The names of the built-in tasks and suites, known without reading any task."""

from pathlib import Path

# The most steps that LIBERO's usual protocol allows an episode.
STEP_LIMITS = {"libero-spatial": 220, "libero-object": 280, "libero-goal": 300, "libero-10": 520, "libero-90": 400}
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*/*.yaml"))}
BENCHMARK = ("libero-long-plus-plus", "ultra-long")
SUITES = ("benchmark", *BENCHMARK, *STEP_LIMITS)
PLANNED = "planned"  # the order of a task that gives only a goal
