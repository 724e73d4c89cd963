"""Files as people write and save them."""

import re
import subprocess
import sys
import unicodedata

import pytest

from lilo import InputError
from lilo.rigs.robot_file import read_robot
from lilo.tasks.library import find_task
from lilo.tasks.orders import many_orders, one_order
from stella.errors import StellaError
from stella.recipe import load_recipe, parse_yaml

# What has a case of its own: paths, Python's names, and sentences.
VERBATIM = r"(\S*/[^\s,}]*|: meshes|: earlier|Own:Check|Put the butter away|Butter first|Small yellow box|Warm the pot)"


def recased(text, case):
    return "".join(part if index % 2 else case(part) for index, part in enumerate(re.split(VERBATIM, text)))


@pytest.mark.parametrize(
    "restyle",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text.replace("\n", "  \n").rstrip(),
        lambda text: recased(text, str.upper),
        lambda text: recased(text, str.title),
    ],
    ids=["windows", "old mac", "blanks", "upper", "title"],
)
def test_a_mark_line_ends_and_letter_case_change_nothing(written, name, restyle):
    assert written.read(name, restyle(written.text(name))) == written.read(name)


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC"), ("NFD", "NFD")])
@pytest.mark.parametrize("name", ["task.yaml", "task.bddl", "robot.yaml", "perception.yaml", "recipe.yaml"])
def test_a_path_may_have_spaces_accents_capitals_and_a_tilde(written, name, stored, typed, monkeypatch):
    monkeypatch.setenv("HOME", str(written.folder))
    own = f"Été {stored} {typed} {name.upper()}"
    (written.folder / unicodedata.normalize(stored, own)).write_text(written.text(name))
    assert written.read(name, path=unicodedata.normalize(typed, f"~/{own}")) == written.read(name)


def test_a_tasks_name_and_words_do_not_depend_on_how_accents_are_stored(written, tmp_path):
    apart = unicodedata.normalize("NFD", "déjeuner")
    (path := tmp_path / f"{apart}.yml").write_text(written.text("task.yaml").replace("butter away", apart))
    name, task = find_task(path)
    assert (name, task.instruction) == ("déjeuner", "Put the déjeuner")


@pytest.mark.parametrize(
    ("name", "old", "get"),
    [
        ("robot.yaml", "zed/bin/python", lambda robot: robot.cameras["front"].python),
        ("perception.yaml", "meshes/box.obj", lambda perception: perception.yoloe.weights),
        ("recipe.yaml", "earlier", lambda recipe: recipe.start),
        ("recipe.yaml", "Qwen/Qwen3-VL-4B-Instruct", lambda recipe: recipe.backbone),
    ],
)
@pytest.mark.parametrize("start", ["", "~/"])
def test_a_path_in_a_file_starts_from_that_file_or_from_home(written, name, old, get, start, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (meant := (tmp_path if start else written.folder) / unicodedata.normalize("NFD", "Mon modèle")).mkdir(exist_ok=True)
    assert str(get(written.changed(name, old, f"{start}Mon modèle"))) == str(meant)


def test_a_simulated_robot_stays_simulated_in_capitals(robot_file):
    assert read_robot(robot_file(address="Simulated")).simulated


def test_names_on_the_command_line_may_have_capitals_too():
    name, task = find_task("Two-Mugs")
    assert (name, one_order(name, task, "Reorder-1", 0)[0]) == ("two-mugs", "reorder-1")
    assert [*many_orders(name, task, "Published", 0)] == [*task.orders]
    assert load_recipe("Paper") == load_recipe("paper")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("task.yaml", "yaw:", "yow:", "5: objects.wooden_cabinet_1.yow: Unknown key 'yow'. Nearest valid names: yaw"),
        ("task.yaml", "  butter_1:", "  Plate_1:", "7: 'plate_1' is a duplicate key of that on line 6"),
        ("task.yaml", "  butter_1:", "  buter_1:", "7: objects.buter_1: .* Nearest valid names: butter"),
        ("task.yaml", "[0.3, 0.31]", "[30, 31]", "5: objects.wooden_cabinet_1.y: .* in metres"),
        ("task.yaml", "[0.3, 0.31]", "[30 cm, 31 cm]", "5: .* no unit. Give it in metres"),
        ("task.yaml", "[0.3, 0.31]", "[0,3, 0,31]", "5: .* decimals with a point"),
        ("task.yaml", "[0.3, 0.31]", "[0,3; 0,31]", "5: .* decimals with a point"),
        ("task.yaml", "[0.3, 0.31]", "[0.3]", "5: .* too few numbers"),
        ("task.yaml", "[-0.05, 0.05]", "[80, 90]", "5: .*yaw: .* in radians"),
        ("task.yaml", "[-0.05, 0.05]", "[0°, 3°]", "5: .*yaw: .* no unit. Give it in radians"),
        ("task.yaml", "living_room", "living room", "3: arena: .* Nearest valid names: living_room"),
        ("task.yaml", "[milk_1]", "[milk_1, milk_1]", "9: unplaced: The name 'milk_1' is taken"),
        ("task.yaml", "- open", "- opn", "13: start: .* Nearest valid names: open"),
        ("task.yaml", "- open wooden_cabinet_1_top_region", "- open", "13: start: Unknown thing to start open"),
        ("task.yaml", "on plate_1 aside", "on plate_1 asid", "16: goal: .* Nearest valid names: aside"),
        ("task.yaml", "- push", "- psh", "21: orders.usual: step 3 .* Nearest valid names: push"),
        ("task.yaml", "usual: B", "usal: B", "23: instructions.usal: .* Nearest valid names: usual"),
        ("task.bddl", "(:yaw_rotation", "(:yaw", "5: Unknown attribute of stove_region ':yaw'"),
        ("task.bddl", "(pot_region", "(stove_region", "6: The region stove_region is on line 5 too"),
        ("task.bddl", "moka_pot_1 -", "moka_pot_1 Moka_pot_1 -", "11: 'moka_pot_1' is declared on line 11 too"),
        ("task.bddl", "-0.25 -0.1 -0.2", "-25 -10 -20", "6: objects.moka_pot_1.x: .* in metres"),
        ("task.bddl", "0.1 0.2", "80 90", "5: objects.flat_stove_1.yaw: .* in radians"),
        ("task.bddl", "0.1 0.2", "0,1 0,2", "5: .* with decimal points"),
        ("task.bddl", "(On moka_pot_1 s", "(On mocha_pot_1 s", "14: .* Nearest valid names: moka_pot_1"),
        ("task.bddl", "(Turnoff", "(Turnof", "15: start: .* Nearest valid names: turnoff"),
        ("task.bddl", "(Turnon", "(Turn_on", "18: goal: .* Nearest valid names: turnon"),
        ("task.bddl", "_1))))", "_1)))))", "18: .* one too many is closed"),
        ("robot.yaml", "height:", "hieght:", "4: base.hieght: .* Nearest valid names: height"),
        ("robot.yaml", "ask: true", "Speed: 0.3", "10: 'speed' is a duplicate key of that on line 6"),
        ("robot.yaml", "kind: zed", "kind: zed2", "12: cameras.front.kind: .* Nearest valid names: zed"),
        ("robot.yaml", "height: 0.1", "height: 100", "4: base.height: .* in metres"),
        ("robot.yaml", "height: 0.1", "height: 0,1", "4: 1 is not a key. Write decimals with a point"),
        ("robot.yaml", "yaw: 0.5", "yaw: 90", "4: base.yaw: .* in radians"),
        ("robot.yaml", "length: 0.15", "length: 15", "5: gripper.length: .* in metres"),
        ("robot.yaml", "speed: 0.2", "speed: 0,2", "6: speed: .* decimal point .* in metres a second"),
        ("robot.yaml", "patience: 3", "patience: 500 ms", "8: patience: .* no unit. Give it in seconds"),
        ("robot.yaml", "on_wrist: true", "field_of_view: 0.8", "13: cameras.wrist.field_of_view: .* in degrees"),
        ("robot.yaml", "arm: fr3", "arm: piper", "5: gripper: A Robotiq goes on a Franka"),
        ("robot.calibration.yaml", "lens:", "lense:", "9: cameras.wrist.lense: .* Nearest valid names: lens"),
        ("robot.calibration.yaml", "0.01, 0.06, -0.09", "10, 60, -90", "7: cameras.wrist.position: .* in metres"),
        ("robot.calibration.yaml", "1.570796", "90", "8: cameras.wrist.rotation: .* in radians"),
        ("perception.yaml", "scale:", "scal:", "11: meshes.cream_cheese.scal: .* Nearest valid names: scale"),
        ("perception.yaml", "  milk:", "  mlk:", "12: meshes.mlk: .* Nearest valid names: milk"),
        ("perception.yaml", "  milk:", "  butter:", "13: 'butter' is a duplicate key of that on line 12"),
        ("perception.yaml", "0.004", "4", "14: depth_noise: .* in metres"),
        ("perception.yaml", "0.004", "4 mm", "14: depth_noise: .* no unit. Give it in metres"),
        ("recipe.yaml", "shown:", "show:", "8: model.show: Unknown key 'show'. Nearest valid names: shown"),
        ("recipe.yaml", "soap", "adam", "12: optimiser: .* Nearest valid names: adamw"),
        ("recipe.yaml", "wrist]", "hand]", "6: model.views: Unknown choice 'hand'"),
        ("recipe.yaml", "recompute: true", "steps: 4", "18: 'steps' is a duplicate key of that on line 15"),
        ("recipe.yaml", "steps: 300", "steps: 30,000", "15: steps: Write a whole number"),
        ("recipe.yaml", "5.0e-6", "0,001", "16: learning_rate: .* decimal point"),
    ],
    ids=lambda text: text[:22],
)
def test_a_mistake_is_given_its_file_its_line_and_its_remedy(written, name, old, new, message):
    with pytest.raises(StellaError if name == "recipe.yaml" else InputError) as error:
        written.changed(name, old, new)
    assert re.fullmatch(f"{re.escape(str(written.folder / name))}: line {message}.*", str(error.value))


def test_another_encoding_is_refused(written, name):
    comment = "; été\n" if name.endswith("bddl") else "# été\n"
    with pytest.raises((InputError, StellaError), match="UTF-8"):
        written.read(name, (comment + written.text(name)).encode("cp1252"))


def test_an_empty_file_is_refused(written, name):
    with pytest.raises((InputError, StellaError), match="It is empty"):
        written.read(name, "\n")


def test_anchors_and_merges_are_read(written):
    task = written.changed("task.yaml", "aside: {", "first: &first {x: [0, 1], y: [0, 1]}\n  aside: {<<: *first, ")
    assert (task.zones["first"].x, task.zones["aside"]) == ((0, 1), written.read("task.yaml").zones["aside"])


def test_a_change_to_a_recipe_is_read_as_its_file_is_but_from_the_working_folder(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written.read("recipe.yaml")
    recipe = load_recipe(str(written.folder / "recipe.yaml"), {"Model.Views": parse_yaml("[Wrist]"), "start": "other"})
    assert (recipe.model.views, recipe.model.shown, recipe.start) == (["wrist"], "images", tmp_path / "other")
    for change, message in [("model.chunks", "Nearest valid names: chunk"), ("steps.a", "has no parts")]:
        with pytest.raises(StellaError, match=f"^--set: .*{message}"):
            load_recipe("small", {change: 1})


def test_the_reader_needs_neither_numpy_nor_torch():
    script = "import sys, stella.documents; sys.exit(bool({'numpy', 'torch'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
