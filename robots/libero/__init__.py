"""A Panda in LIBERO: LIBERO builds the scene, and this package steps and observes it."""

import os

from robots.support import check_support

os.environ.setdefault("MUJOCO_GL", "egl")  # needs no display; read when mujoco is first imported
check_support()
