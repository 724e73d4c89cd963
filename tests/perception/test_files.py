import sys

import numpy as np
import PIL.Image
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import lilo
from lilo.cli.app import main
from lilo.episodes.perception_file import read_perception
from lilo.episodes.senses import check_sensing, known
from lilo.options import Options
from perception.boxes import clearance, make_boxes
from perception.errors import PerceptionError
from perception.meshes import plain_mesh
from perception.own_meshes import read_mesh, solid_boxes
from perception.poses import make_pose

CHEESE, POINT = "cream_cheese_1", make_boxes([0, 0, 0], 0)


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "eyes.yaml").write_text(text, encoding, newline="")
        return tmp_path / "eyes.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detectr: yoloe", "Nearest valid names: detector"),
        ("detector: yolo", "Nearest valid names: yoloe"),
        ("detector: yoloe", "and a `yoloe` section go together"),
        ("foundationpose: {checkout: ., python: .}", "`pose_estimator: foundationpose` and a"),
        ("detector: yoloe\nyoloe: {weights: none.pt}", "yoloe.weights: There is no .*none.pt"),
        ("meshes: {buter: none}", "Nearest valid names: butter"),
        ("meshes: {microwave: eyes.yaml}", "It has joints"),
        ("meshes: {basket: none}", "regions"),
        ("source: oracle\ndepth_noise: 0.001", "`depth_noise` is for `source: rgbd`"),
        ("depth_noise: 2", "depth_noise: .* less than or equal to 0.01"),
        ("verification: person", "Nearest valid names: operator"),
        ("verification: operator\nverifier: a:b", "no `verifier` is asked"),
        ("detector: json:JSONDecoder", "needs a method `detect`"),
        ("source: json:JSONDecoder", "needs a method `start`"),
        ("verifier: nowhere:check", "Cannot import"),
        ("detector: [", "line 2: .* Fix the YAML"),
    ],
)
def test_a_mistake_in_a_perception_file_is_named(written, text, message):
    with pytest.raises(lilo.InputError, match=message):
        check_sensing(read_perception(written(f"version: 1\n{text}")))


def test_a_file_saved_on_windows_reads_the_same_and_is_part_of_the_record(written):
    text = "version: 1\nverification: assisted\nmeshes:\n  butter: none\n"
    plain = Options(perception=written(text)).described()
    assert plain["perception_file"]["meshes"] == {"butter": None}
    assert Options(perception=written(text.replace("\n", "\r\n"), "utf-8-sig")).described() == plain


def test_a_mesh_of_ones_own_in_millimetres_replaces_the_catalogues(stage, written, tmp_path):
    trimesh.creation.box([81, 43, 18]).apply_translation([500, 0, 9]).export(tmp_path / "box.stl")
    with pytest.raises(PerceptionError, match=r"81 m across.*scale: 0\.001"):
        known(read_perception(written("version: 1\nmeshes: {cream_cheese: box.stl}")), stage.task, stage.simulator)
    sensing = read_perception(written("version: 1\nmeshes: {cream_cheese: {file: box.stl, scale: 0.001}}"))
    stage.things, _ = known(sensing, stage.task, stage.simulator)
    body = stage.sight().scene().bodies[CHEESE]
    assert len(stage.model(CHEESE).base.mesh.triangles) == 12 and len(body.shape) == 1
    assert body.sure and np.allclose(body.pose[:3, 3], stage.simulator.pose(CHEESE)[:3, 3], atol=0.004)


def test_a_texture_gives_a_mesh_its_colours(tmp_path):
    picture = PIL.Image.fromarray(np.repeat([[[255, 0, 0]] * 8, [[0, 0, 255]] * 8], 4, axis=0).astype(np.uint8))
    box = trimesh.creation.box([0.1, 0.1, 0.1])
    box.visual = trimesh.visual.TextureVisuals(uv=9 * box.vertices[:, 1:] + 0.5, image=picture)
    box.export(tmp_path / "box.glb")
    points, _, colours = read_mesh(tmp_path / "box.glb").sample(500)
    assert np.allclose(colours[points[:, 2] > 0.02], [1, 0, 0]) and np.allclose(
        colours[points[:, 2] < -0.02], [0, 0, 1]
    )


@pytest.mark.parametrize(
    ("name", "message"), [("a.ply", "damaged"), ("a.obj", "no triangles"), ("a.step", "not a mesh")]
)
def test_a_mesh_that_cannot_be_read_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("nonsense")
    with pytest.raises(PerceptionError, match=message):
        read_mesh(tmp_path / name)


@settings(max_examples=5)
@given(st.floats(0.03, 0.1), st.floats(0.02, 0.15))
def test_a_collision_shape_covers_its_mesh_and_leaves_the_hollow_open(radius, height):
    mesh = plain_mesh(np.array(trimesh.creation.annulus(0.8 * radius, radius, height).triangles))
    boxes = solid_boxes(mesh)
    assert clearance(POINT, make_pose(mesh.sample(200)[0]), boxes).max() < 0.002
    assert clearance(POINT, np.eye(4), boxes, limit=1) > 0.4 * radius


def test_see_draws_masks_and_axes_with_a_detector_of_ones_own(stage, examples, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(examples)
    line = f"lilo see kitchen-organization --perception {examples}/own-perception.yaml --out {tmp_path}/a/b.png"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit) as stop:
        main()
    printed, picture = capsys.readouterr().out, np.asarray(PIL.Image.open(tmp_path / "a/b.png"))
    assert not stop.value.code and "not found" not in printed and all(name in printed for name in stage.simulator.roots)
    assert picture.shape == (1152, 1920, 3) and (picture == (0x30, 0xE0, 0x30)).all(axis=-1).sum() > 500
    assert ((np.ptp(picture, axis=-1) > 70).mean(axis=(0, 1))) > 0.05  # the scene itself has hardly any strong colour
