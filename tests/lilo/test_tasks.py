import pytest

import lilo
from lilo import InputError
from lilo.episodes.world import world_for
from lilo.tasks.catalog import CATEGORIES
from lilo.tasks.library import find_tasks, read_task
from robots.libero import stock


def test_the_benchmark_has_its_21_configurations():
    lengths = {
        suite: sorted(len(steps) for task in find_tasks([suite]).values() for steps in task.orders.values())
        for suite in ("libero-long-plus-plus", "ultra-long")
    }
    assert lengths == {"libero-long-plus-plus": [3] * 2 + [4] * 10, "ultra-long": [9] * 3 + [10] * 3 + [16] * 3}
    tasks = find_tasks(["benchmark"])
    assert len(tasks) == 9
    assert len({tuple(steps) for task in tasks.values() for steps in task.orders.values()}) == 21


def test_the_catalog_describes_liberos_objects():
    theirs = stock.import_libero().objects.get_object_dict()
    assert theirs.keys() - CATEGORIES == {"cherries", "corn", "mayo", "target_zone"}  # none of which has a mesh
    for name, category in CATEGORIES.items():
        sites = theirs[name](name="x").sites
        assert all(f"x_{suffix}" in sites for suffix in category.parts if suffix), name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("arena: kitchen", "arena: kitchn", "Unknown arena 'kitchn'. Nearest valid names: kitchen"),
        ("arena:", "arenna:", "Unknown key 'arenna'. Nearest valid names: arena"),
        ("  butter_1:", "  buter_1:", "Unknown kind of object 'buter'. Nearest valid names: butter"),
        ("  butter_1:", "  butter:", "needs an instance number"),
        ("  butter_1:", "  butter_1)(x:", "not a valid name"),
        ("  basket_1:", "  butter_1:", "line 7: .* duplicate key of that on line 5"),
        ("pick butter_1", "pick buter_1", r"step 1 .*Unknown object 'buter_1'. Nearest valid names: butter_1"),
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
        ("[-0.25, -0.15]", "-0.2", r"objects.butter_1.y: Give numbers in brackets"),
        ("{x: [-0.2, -0.1], y: [-0.25, -0.15]}", "", "objects.butter_1: Give lines .* x, y, yaw, on, in"),
        ("{x: [-0.2, -0.1], y: [-0.25, -0.15]}", "{on: ''}", "not a valid name"),
        ("{x: [-0.2, -0.1], y: [-0.25, -0.15]}", "{in: plate_1}", "'plate_1' cannot be the support"),
        ("y: [-0.25, -0.15]", "y: [-0.25, -0.15], yaw: [1, 2]", "Only a fixture takes `yaw`"),
        ("version: 1\n", "", "version: It is missing"),
        ("orders:", "goal: [in plate_1 basket_1_contain_region]\norders:", "plate_1 is too flat to grasp"),
        ("orders:", "goal: [on plate_1 tabel]\norders:", "Unknown target 'tabel'. Nearest valid names: table"),
        ("orders:", "goal: [on butter_1 porcelain_mug_1]\norders:", "'porcelain_mug_1' cannot be the target"),
        ("orders:", "goal: [on butter_1]\norders:", "Write `on OBJECT TARGET`"),
        ("orders:", "goal: [on butter_1 plate_1]\norders:", "does not reach `on butter_1 plate_1`"),
        ("orders:", "goal: on butter_1 plate_1\norders:", "goal: Give a list"),
        ("orders:", "start: [open basket_1]\norders:", "'basket_1' cannot be the thing to start open"),
        ("version: 1", "version: 2", "reads only version 1"),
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


@pytest.fixture
def task_of(tmp_path):
    def read(objects, goal, arena="kitchen"):
        text = f"{{version: 1, instruction: tidy up, arena: {arena}, objects: {{{objects}}}, goal: [{goal}]}}"
        (tmp_path / "task.yaml").write_text(text.replace("HERE", "{x: [0, 0.1], y: [0, 0.1]}"))
        return read_task(tmp_path / "task.yaml")

    return read


def test_an_arena_and_fixtures_that_no_stock_task_uses_are_built_and_worked_in(task_of, tmp_path):
    unused = "basin_faucet dining_set_group faucet rack short_cabinet short_fridge slide_cabinet window wooden_shelf"
    objects = [
        f"{name}_1: {{x: [0.5, 0.5], y: [{i / 5 - 0.8}, {i / 5 - 0.8}]}}" for i, name in enumerate(unused.split())
    ]
    objects += ["bowl_drainer_1: {x: [0, 0], y: [0.3, 0.3]}", "white_storage_box_1: {x: [0, 0], y: [-0.3, -0.3]}"]
    objects += ["butter_1: {on: white_storage_box_1_top_side}"]
    task = task_of(", ".join(objects), "in butter_1 bowl_drainer_1_right_region", "coffee_table")
    assert lilo.run(tmp_path / "task.yaml", policy="teacher").strict_success
    scene = world_for(task)[1].scene()
    assert task.layout.parts.keys() == scene.bodies.keys() | scene.regions.keys()
    assert task.layout.serving("open").keys() == scene.joints.keys()


def test_a_start_that_libero_cannot_lay_out_is_refused(task_of):
    objects = "plate_1: HERE, basket_1: {on: plate_1}, butter_1: {in: basket_1_contain_region}"
    with pytest.raises(InputError, match="only if that is on the table"):
        task_of(objects, "on butter_1 table")
    with pytest.raises(InputError, match="something that starts on it"):
        task_of("plate_1: {on: plate_2}, plate_2: {on: plate_1}", "on plate_1 table")


def test_a_plan_that_needs_a_zone_is_refused_where_liberos_zones_are_misplaced(task_of):
    objects = "plate_1: HERE, milk_1: HERE, butter_1: {on: plate_1}"
    assert task_of(objects, "beside milk_1 plate_1", "coffee_table").orders
    with pytest.raises(InputError, match="zones lie under this arena's table"):
        task_of(objects, "on milk_1 plate_1", "coffee_table")


def test_a_goal_that_holds_at_the_start_needs_no_skills(task_of):
    assert task_of("plate_1: HERE, butter_1: {on: plate_1}", "On Butter_1 Plate_1").orders == {"planned": []}
