import os
import re

import mujoco
import numpy as np
import pytest
from PIL import Image

from perception.boxes import clearance, make_boxes
from perception.poses import make_pose
from robots.libero.cameras import WRIST, Cameras
from robots.libero.detail import LIGHT, thinned
from robots.libero.looks import changed_look
from robots.libero.twin import Twin

SIZE = 96


def bodies_in_wrist_view(simulator):
    """The root body at each pixel, by ray casting."""
    model, data = simulator.model, simulator.data
    camera = data.camera(WRIST)
    steps = (np.arange(SIZE) + 0.5 - SIZE / 2) / (SIZE / 2) * np.tan(np.radians(model.camera(WRIST).fovy[0] / 2))
    visual, hit, roots = np.array([0, 1, 0, 0, 0, 0], np.uint8), np.zeros(1, np.int32), np.zeros((SIZE, SIZE), int)
    for row, column in np.ndindex(SIZE, SIZE):
        direction = camera.xmat.reshape(3, 3) @ [steps[column], -steps[row], -1]
        mujoco.mj_ray(model, data, camera.xpos + 0.02 * direction, direction, visual, True, -1, hit)
        roots[row, column] = simulator.geom_roots[hit[0]]
    return roots


def test_other_objects_are_black_and_nothing_behind_them_shows(kitchen):
    simulator, perception = kitchen
    whole = perception.wrist_view(simulator.roots, SIZE)
    masked = perception.wrist_view({"cream_cheese_1"}, SIZE)
    black = ~masked.any(axis=2)
    assert np.array_equal(masked[~black], whole[~black])

    seen = bodies_in_wrist_view(simulator)
    others = np.isin(seen, [root for name, root in simulator.roots.items() if name != "cream_cheese_1"])
    assert (black & others).sum() > 0.93 * (black | others).sum() > 500
    cheese = seen == simulator.roots["cream_cheese_1"]
    assert cheese.sum() > 30
    assert not black[cheese].any()


def test_the_cloud_lies_on_the_scene_and_leaves_out_the_robot_and_the_held_object(kitchen):
    _, perception = kitchen
    scene, point = perception.scene(), make_boxes([0, 0, 0], 0)
    whole, without = make_pose(perception.cloud(None)), make_pose(perception.cloud("basket_1"))
    assert clearance(point, whole, scene.obstacles()).max() < 0.008
    assert (clearance(point, whole, scene.obstacles(without="basket_1")) > 0.008).sum() > 200
    assert clearance(point, without, scene.obstacles(without="basket_1")).max() < 0.008


@pytest.mark.parametrize("look", [None, "lighting", "texture", "camera"])
def test_a_twin_is_drawn_as_the_simulator_is(kitchen, look):
    simulator, perception = kitchen
    cameras, nothing = Cameras(simulator, Twin(simulator, LIGHT)), np.zeros(simulator.model.ngeom, bool)
    simulator.arrange({"wooden_cabinet_1": (0.0, 0.1, 1.0)})
    with changed_look(simulator, look, np.random.default_rng(0)):
        simulator.settle()
        assert np.array_equal(cameras.wrist_picture(SIZE, nothing), perception.wrist_view(simulator.roots, SIZE))


def test_light_assets_look_like_liberos_and_leave_its_physics_alone(kitchen):
    simulator, perception = kitchen
    stock, light = Twin(simulator, None), Twin(simulator, LIGHT).model
    assert light.nbuffer < stock.model.nbuffer / 10
    for name in filter(re.compile("(body|dof|jnt|actuator)_(?!bvh)").match, dir(light)):
        assert np.array_equal(getattr(light, name), getattr(stock.model, name)), name
    for name in filter(re.compile("geom_").match, dir(light)):
        assert np.array_equal(getattr(light, name)[simulator.solid], getattr(stock.model, name)[simulator.solid]), name
    full = Cameras(simulator, stock).wrist_picture(SIZE, np.zeros(light.ngeom, bool))
    assert np.median(abs(perception.wrist_view(simulator.roots, SIZE) - full.astype(int))) < 3


def test_a_changed_asset_is_thinned_again(tmp_path):
    for shade in (10, 200):
        Image.new("RGB", (600, 300), (shade,) * 3).save(file := tmp_path / "wood.png")
        os.utime(file, (shade, shade))
        xml = f'<mujoco><asset><texture name="wood" type="2d" file="{file}"/></asset></mujoco>'
        model = mujoco.MjModel.from_xml_string(thinned(xml, LIGHT))
        assert (model.tex_width[0], model.tex_height[0], set(model.tex_data)) == (256, 128, {shade})
