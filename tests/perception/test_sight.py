from dataclasses import replace
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from lilo.episodes.perception_file import read_perception
from lilo.episodes.senses import known
from perception.boxes import clearance, make_boxes
from perception.poses import UP, angle_between, make_pose, turn
from perception.sight import Sight
from robots.libero.detail import WHOLE
from robots.libero.knowledge import describe_object
from robots.libero.twin import Twin

BOWLS = ["akita_black_bowl_1", "akita_black_bowl_2", "akita_black_bowl_3"]
CHEESE, DRAWER = "cream_cheese_1", "wooden_cabinet_1_bottom_region"


def test_a_first_look_finds_every_object_region_and_joint(stage):
    scene, truth = stage.sight().scene(), stage.truth.scene()
    assert scene.bodies.keys() == truth.bodies.keys()
    for name, body in scene.bodies.items():
        assert body.confidence > 0.8 and 0 < body.error < 0.004 and stage.miss(scene, name) < 0.006, name
    assert scene.regions.keys() == truth.regions.keys() and scene.joints.keys() == truth.joints.keys()
    for name, region in truth.regions.items():
        assert np.allclose(scene.regions[name].pose[:3, 3], region.pose[:3, 3], atol=0.005), name
    for name, joint in truth.joints.items():
        assert scene.joints[name].position == pytest.approx(joint.position, abs=0.003)
        assert np.allclose(scene.shape(name)[:, :3], truth.shape(name)[:, :3], atol=0.005)


def test_objects_that_touch_lie_on_their_sides_or_sit_in_a_basket_are_found_far_from_their_starts(stage):
    stage.put(CHEESE, stage.simulator.pose("basket_1")[:3, 3] + 0.06 * UP, turn([np.pi / 2, 0, 0]))
    stage.put(BOWLS[2], stage.simulator.pose(BOWLS[1])[:3, 3] + [0.106, 0, 0.002])
    scene, truth = stage.sight().scene(), stage.truth.scene()
    assert clearance(truth.shape(BOWLS[1]), np.eye(4), truth.shape(BOWLS[2])) < 0.003
    assert all(scene.bodies[name].sure and stage.miss(scene, name) < 0.01 for name in (CHEESE, *BOWLS))


def test_starting_places_only_name_identical_objects(stage):
    first, second = (thing.start for thing in stage.things if thing.name in BOWLS[:2])
    stage.change(BOWLS[0], start=second + 0.04)
    stage.change(BOWLS[1], start=first - 0.04)
    scene = stage.sight().scene()
    assert np.allclose(scene.bodies[BOWLS[0]].pose[:3, 3], stage.simulator.pose(BOWLS[1])[:3, 3], atol=0.007)


@pytest.mark.parametrize(("inner", "outer"), [BOWLS[:2], BOWLS[1::-1]])
def test_identical_bowls_in_and_on_one_cabinet_are_told_apart_by_their_heights(stage, inner, outer):
    top, regions, start = "wooden_cabinet_1_top_side", stage.truth.scene().regions, stage.task.objects["plate_1"]
    stage.put("plate_1", [1.5, 1.5, 0.1])
    stage.put(inner, regions[DRAWER].pose[:3, 3] + [0, -0.02, 0])
    stage.put(outer, regions[top].pose[:3, 3] + 0.01 * UP)
    starts = {inner: start.model_copy(update={"on": None, "inside": DRAWER}), outer: start}
    task = stage.task.model_copy(update={"objects": stage.task.objects | starts})
    stage.things, _ = known(read_perception("rgbd"), task, stage.simulator)
    scene = stage.sight().scene()
    assert all(stage.miss(scene, name) < 0.01 for name in starts)


def test_a_bowl_keeps_its_name_when_it_is_moved_to_where_its_twin_started(stage):
    sight, start = stage.sight(), stage.simulator.pose(BOWLS[1])[:3, 3]
    sight.scene()
    for name, place in ((BOWLS[1], start + np.array([0.15, -0.13, 0])), (BOWLS[0], start)):
        stage.put(name, place)
        scene = sight.scene()
    assert all(stage.miss(scene, name) < 0.007 for name in BOWLS)


def test_an_object_that_is_taken_away_is_unsure_until_it_is_back(stage):
    sight, place = stage.sight(), stage.simulator.pose(CHEESE)[:3, 3]
    sight.scene()
    stage.put(CHEESE, [1.5, 1.5, 0.1])
    assert [name for name, body in sight.scene().bodies.items() if not body.sure] == [CHEESE]
    stage.put(CHEESE, place + np.array([0.1, 0.05, 0]), turn(0.7 * UP))
    assert (scene := sight.scene()).bodies[CHEESE].sure and stage.miss(scene, CHEESE) < 0.005


def test_an_object_of_the_right_shape_and_the_wrong_colour_is_not_taken_for_it(stage):
    model = stage.model(CHEESE)
    red = replace(model.base.mesh, colours=np.broadcast_to([0.8, 0.1, 0.1], model.base.mesh.colours.shape))
    stage.change(CHEESE, model=replace(model, base=replace(model.base, mesh=red)))
    assert not stage.sight().scene().bodies[CHEESE].sure


def test_what_lies_in_a_drawer_is_still_known_once_that_is_shut(stage):
    simulator, sight = stage.simulator, stage.sight()
    stage.put(CHEESE, stage.truth.scene().regions[DRAWER].pose[:3, 3] + [0, -0.02, 0])
    assert stage.miss(sight.scene(), CHEESE) < 0.005
    slide, pose = simulator.data.joint("wooden_cabinet_1_bottom_level"), simulator.pose(CHEESE)
    pose[1, 3] += 0.005 - slide.qpos[0]
    slide.qpos[0] = 0.005
    simulator.put(CHEESE, pose)
    scene = sight.scene()
    assert scene.joints[DRAWER].position == pytest.approx(0.005, abs=0.003)
    assert scene.bodies[CHEESE].sure and stage.miss(scene, CHEESE) < 0.008


def test_an_object_with_no_mesh_gets_a_frame_from_its_points_and_is_followed(stage):
    stage.change(CHEESE, model=None)
    sight, place = stage.sight(), stage.simulator.pose(CHEESE)[:3, 3]
    stage.put(CHEESE, place, turn(0.5 * UP))
    body = (scene := sight.scene()).bodies[CHEESE]
    assert body.sure and stage.miss(scene, CHEESE) < 0.005
    assert abs(body.pose[:3, 0] @ stage.simulator.pose(CHEESE)[:3, 0]) > np.cos(np.radians(8))
    assert np.allclose(2 * body.shape[0, 12:], [0.081, 0.043, 0.018], atol=0.009)
    stage.put(CHEESE, place + np.array([0.08, 0.03, 0]), turn(-0.4 * UP))
    assert stage.miss(scene := sight.scene(), CHEESE) < 0.006
    assert abs(np.cos(angle_between(scene.bodies[CHEESE].pose, body.pose))) == pytest.approx(np.cos(0.4), abs=0.06)


@pytest.mark.parametrize("depth", [True, False])
def test_the_wrist_view_masks_what_the_true_masks_do(stage, depth):
    sight = stage.sight(alter={} if depth else {"wrist": lambda frame: replace(frame, depth=None)})
    keep, everything = {"basket_1", CHEESE}, stage.simulator.roots
    ours, true = (
        (each.wrist_view(keep, 64) != each.wrist_view(everything, 64)).any(axis=-1) for each in (sight, stage.truth)
    )
    assert true.mean() > 0.05 and (ours & true).sum() > (0.85 if depth else 0.75) * (ours | true).sum()


def test_the_cloud_has_unknown_obstacles_but_not_the_robot_nor_the_object_left_out(stage):
    sight, truth = stage.sight(only=stage.simulator.roots.keys() - {"basket_1"}), stage.truth.scene()
    cloud = make_pose(sight.cloud(without=BOWLS[0]))

    def points_at(shape):
        above = cloud[cloud[:, 2, 3] > stage.workspace.table_height + 0.005]
        return (clearance(make_boxes([0, 0, 0], 0), above, shape) < 0.008).sum()

    assert points_at(truth.shape("basket_1")) > 300 and points_at(truth.shape(BOWLS[1])) > 100
    assert points_at(truth.shape(BOWLS[0])) == points_at(np.vstack([stage.posture().arm, stage.posture().hand])) == 0


def test_recorded_pictures_give_the_same_scene_wherever_the_simulator_has_its_objects(stage):
    live, posture = stage.sight().scene(), stage.posture()
    frames = [(camera.name, camera.on_wrist, camera.capture()) for camera in stage.cameras]
    films = [SimpleNamespace(name=name, on_wrist=on, capture=lambda f=frame: f) for name, on, frame in frames]
    mujoco.mj_resetData(stage.simulator.model, stage.simulator.data)
    replayed = Sight(films, lambda: posture, stage.things, stage.workspace).scene()
    assert all(np.array_equal(body.pose, replayed.bodies[name].pose) for name, body in live.bodies.items())


@pytest.mark.parametrize("name", [CHEESE, "wooden_cabinet_1"])
def test_a_model_says_nothing_of_the_layout(stage, name):
    stage.simulator.arrange({name: (0.1, -0.3, 2)})
    before, after = stage.model(name), describe_object(stage.simulator, Twin(stage.simulator, WHOLE), name, "again")
    assert np.allclose(before.whole.shape, after.whole.shape) and np.allclose(before.up, after.up)
    assert np.allclose(*(np.ptp(each.whole.mesh.triangles, axis=(0, 1)) for each in (before, after)))
    assert all(np.allclose(site.pose, after.sites[key].pose) for key, site in before.sites.items())
