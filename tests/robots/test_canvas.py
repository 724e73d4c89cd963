"""Python may free another scene's OpenGL context at any moment. No picture may change for it."""

import gc

import mujoco
import numpy as np
import pytest

from robots.libero.cameras import Canvas, look_at, plain_scene


@pytest.fixture
def model():
    return mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="0.2"/></worldbody></mujoco>')


@pytest.fixture
def depth(model):
    scene, data, camera = plain_scene(model), mujoco.MjData(model), look_at(np.zeros(3), 1, 0, 0)
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
    return lambda canvas: canvas.draw(scene, 32, 32, with_depth=True)[1]


def test_a_collection_that_falls_due_within_a_drawing_does_not_spoil_it(model, depth, monkeypatch):
    canvas, dropped, render = Canvas(model), [Canvas(model)], mujoco.mjr_render
    expected = depth(canvas)

    def render_among_garbage(*arguments):
        cycle = [dropped.pop()]
        cycle.append(cycle)
        del cycle
        _ = [[] for _ in range(3 * gc.get_threshold()[0])]
        render(*arguments)

    monkeypatch.setattr(mujoco, "mjr_render", render_among_garbage)
    assert np.ptp(expected) > 0
    assert np.array_equal(depth(canvas), expected)
    assert gc.isenabled()


def test_buffers_that_are_freed_without_their_context_as_robosuites_are_spoil_no_picture(model, depth):
    canvas, other = Canvas(model), Canvas(model)
    expected = depth(canvas)
    other._context.free()
    assert np.array_equal(depth(canvas), expected)
