import os
from pathlib import Path

import numpy as np
import pytest

from lilo import InputError
from lilo.bddl import to_bddl
from lilo.catalog import CATEGORIES
from lilo.library import find_tasks, read_task
from robots.libero import stock

PUBLISHED = {
    "stove-and-moka-pot": "turn_on_the_stove",
    "soup-and-cheese": "soup_and_the_cream_cheese",
    "soup-and-sauce": "soup_and_the_tomato_sauce",
    "cheese-and-butter": "box_and_the_butter",
    "two-mugs": "left_plate",
    "mug-and-pudding": "chocolate_pudding",
    "kitchen-organization": "kitchen_organization",
    "organize-table": "organize_table",
    "cooking-preparation": "cooking_preparation",
}


def parse(path):
    """What a BDDL file means, whatever it calls its starting regions."""
    stock.import_libero()
    from libero.libero.envs.bddl_utils import robosuite_parse_problem

    problem = robosuite_parse_problem(str(path))

    def facts(key):
        ranges = {
            name: tuple(np.round(area["ranges"][0], 6)) for name, area in problem["regions"].items() if area["ranges"]
        }
        return {tuple(ranges.get(word, word.replace("closed", "close")) for word in fact) for fact in problem[key]}

    assert all(area["yaw_rotation"] == [0, 0] for area in problem["regions"].values())
    declared = {
        (kind, name) for key in ("objects", "fixtures") for kind, names in problem[key].items() for name in names
    }
    return problem["problem_name"], declared, facts("initial_state"), facts("goal_state")


@pytest.mark.skipif("LILO_BDDL" not in os.environ, reason="LILO_BDDL does not name the published scene files")
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_built_in_task_is_the_published_scene(name, tmp_path):
    (published,) = Path(os.environ["LILO_BDDL"]).rglob(f"*{PUBLISHED[name]}*.bddl")
    (tmp_path / "ours.bddl").write_text(to_bddl(find_tasks([name])[name]))
    (*scene, goal), (*their_scene, their_goal) = parse(tmp_path / "ours.bddl"), parse(published)
    if name == "organize-table":  # its published goal has the first two baskets the other way round from its skills
        one, two = "basket_1_contain_region", "basket_2_contain_region"
        their_goal = {tuple({one: two, two: one}.get(word, word) for word in fact) for fact in their_goal}
    assert scene == their_scene
    assert goal == their_goal


def test_the_benchmark_has_its_21_configurations():
    lengths = {
        suite: sorted(len(steps) for task in find_tasks([suite]).values() for steps in task.orders.values())
        for suite in ("libero-long-plus-plus", "ultra-long")
    }
    assert lengths == {"libero-long-plus-plus": [3] * 2 + [4] * 10, "ultra-long": [9] * 3 + [10] * 3 + [16] * 3}
    tasks = find_tasks(["benchmark"])
    assert set(tasks) == set(PUBLISHED)
    assert len({tuple(steps) for task in tasks.values() for steps in task.orders.values()}) == 21


def test_the_catalog_describes_liberos_objects():
    get_object_fn = stock.import_libero().objects.get_object_fn
    for name, category in CATEGORIES.items():
        sites = get_object_fn(name)(name="x").sites
        assert all(f"x_{suffix}" in sites for suffix in category.parts if suffix), name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("arena: kitchen", "arena: kitchn", "Unknown arena 'kitchn'. Nearest valid names: kitchen"),
        ("arena:", "arenna:", "Unknown key 'arenna'. Nearest valid names: arena"),
        ("  butter_1:", "  buter_1:", "Unknown kind of object 'buter'. Nearest valid names: butter"),
        ("  butter_1:", "  butter:", "needs an instance number"),
        ("  butter_1:", "  butter_1)(x:", "not a valid name"),
        ("  basket_1:", "  butter_1:", "line 7: found duplicate key"),
        ("pick butter_1", "pick buter_1", r"step 1 .*Unknown object to pick 'buter_1'. Nearest valid names: butter_1"),
        ("pick butter_1", "pik butter_1", "Unknown skill 'pik'. Nearest valid names: pick"),
        ("pick butter_1", "pick", "Write `pick OBJECT`"),
        ("basket_1_contain_region", "basket_1", "Nearest valid names: basket_1_contain_region"),
        ("    - pick butter_1\n", "", "needs a pick before it"),
        ("    - place_in butter_1 basket_1_contain_region\n", "", "the gripper holds butter_1"),
        ("    - place_on porcelain_mug_1 plate_1\n", "", "leaves porcelain_mug_1 in the gripper"),
        ("place_on porcelain_mug_1 plate_1", "place_in porcelain_mug_1 basket_1_contain_region", "end differently"),
        ("place_in butter_1 basket_1_contain_region", "place_on butter_1 plate_1", "step 2 put butter_1 on it"),
        ("butter-first", "all", "cannot be called 'all'"),
        ("[-0.25, -0.15]", "[-25, -15]", r"objects.butter_1.y: .* in metres"),
        ("[-0.25, -0.15]", "[.nan, 0]", "finite"),
        (", y: [-0.25, -0.15]", "", "both `x` and `y`"),
        ("{x: [-0.2, -0.1], y: [-0.25, -0.15]}", "{on: plat_1}", "Nearest valid names: plate_1"),
        ("version: 1", "version: 2", "version: Input should be 1"),
        ("  butter_1:", "\tbutter_1:", "line 5"),
        ("arena: kitchen", "arena: " + "[" * 600, "nested too deeply"),
        ("arena: kitchen", "#" * 200_000, "over the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_in_a_task_file_is_named_in_one_line(examples, tmp_path, old, new, message):
    path = tmp_path / "task.yaml"
    path.write_text((examples / "breakfast.yaml").read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message) as error:
        read_task(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(examples, tmp_path, encoding):
    path = tmp_path / "petit déjeuner.yaml"
    path.write_text((examples / "breakfast.yaml").read_text(), encoding, newline="\r\n")
    assert find_tasks([path]) == {"petit déjeuner": read_task(examples / "breakfast.yaml")}


def test_an_instruction_cannot_change_the_scene(examples, tmp_path):
    task = read_task(examples / "breakfast.yaml")
    for name, instruction in [("plain", "eat"), ("odd", "é) (:goal (and)) ; (")]:
        (tmp_path / name).write_text(to_bddl(task.model_copy(update={"instruction": instruction})))
    assert parse(tmp_path / "odd") == parse(tmp_path / "plain")
