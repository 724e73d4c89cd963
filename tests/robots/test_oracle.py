import mujoco
import numpy as np

from perception.boxes import clearance, make_boxes
from perception.poses import make_pose
from robots.libero.cameras import FINE_DETAIL, WRIST, Cameras

SIZE = 96


def bodies_in_wrist_view(simulator):
    """The root body at each pixel, by ray casting against the full meshes."""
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


def test_drawing_with_light_assets_leaves_the_model_whole(kitchen):
    simulator, perception = kitchen
    names = ["mesh_face", "mesh_facenum", "tex_data", "tex_width", "geom_rgba", "geom_group"]
    before = [getattr(simulator.model, name).copy() for name in names]
    picture = perception.wrist_view({"plate_1"}, 32)
    Cameras(simulator, FINE_DETAIL).wrist_picture(32, simulator.solid)
    assert all(np.array_equal(getattr(simulator.model, name), old) for name, old in zip(names, before, strict=True))
    assert np.array_equal(perception.wrist_view({"plate_1"}, 32), picture)
