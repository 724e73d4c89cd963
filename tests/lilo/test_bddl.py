import os
from pathlib import Path

import numpy as np
import pytest

from lilo import InputError
from lilo.tasks.bddl import to_bddl
from lilo.tasks.catalog import ARENAS
from lilo.tasks.library import find_tasks, read_task
from lilo.tasks.sequences import skills_of, unmet
from lilo.tasks.standard import STEP_LIMITS, initial_states, standard_tasks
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


def parse(path, collect=set):
    """What a BDDL file means to LIBERO, whatever it calls the regions of its table."""
    stock.import_libero()
    from libero.libero.envs.bddl_utils import robosuite_parse_problem

    problem = robosuite_parse_problem(str(path))
    declared = collect(
        (key, kind, name) for key in ("objects", "fixtures") for kind in problem[key] for name in problem[key][kind]
    )
    fixtures = {name for names in problem["fixtures"].values() for name in names}

    def meaning(word, subject):
        if (area := problem["regions"].get(word)) and area["ranges"]:
            return tuple(np.round([*area["ranges"][0], *sorted(area["yaw_rotation"]) * (subject in fixtures)], 6))
        return word.replace("closed", "close")

    def facts(key):
        return {tuple(meaning(word, fact[1]) for word in fact) for fact in problem[key]}

    return problem["problem_name"], declared, facts("initial_state"), facts("goal_state")


@pytest.fixture
def written(tmp_path):
    def write(text):
        (path := tmp_path / "scene.bddl").write_text(text)
        return path

    return write


@pytest.fixture
def snack(examples):
    return (examples / "snack.bddl").read_text()


@pytest.mark.skipif("LILO_BDDL" not in os.environ, reason="LILO_BDDL does not name the published scene files")
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_built_in_task_is_the_published_scene(name, written):
    (published,) = Path(os.environ["LILO_BDDL"]).rglob(f"*{PUBLISHED[name]}*.bddl")
    (*scene, goal), (*their_scene, their_goal) = parse(written(to_bddl(find_tasks([name])[name]))), parse(published)
    assert parse(written(to_bddl(read_task(published)))) == (*their_scene, their_goal)
    if name == "organize-table":  # its published goal has the first two baskets the other way round from its skills
        one, two = "basket_1_contain_region", "basket_2_contain_region"
        their_goal = {tuple({one: two, two: one}.get(word, word) for word in fact) for fact in their_goal}
    assert (scene, goal) == (their_scene, their_goal)


def test_all_130_stock_tasks_are_planned_and_written_back_as_libero_reads_them(written):
    tasks = find_tasks(STEP_LIMITS)
    assert len(tasks) == 130
    for name, task in tasks.items():
        skills = skills_of(task, "planned")
        assert skills and not unmet(task, skills), name
        path = written(to_bddl(task))
        assert parse(path, list) == parse(standard_tasks()[name], list), name  # stored states rely on the order
        assert read_task(path).model_dump(exclude={"initial_states"}) == task.model_dump(exclude={"initial_states"})
        assert len(initial_states(name)) == 50


def test_a_hand_written_file_means_what_it_does_to_libero(examples, written):
    task = read_task(examples / "snack.bddl")
    assert task.instruction == "Take the pudding (the brown box) off the plate, and shut the butter in the top drawer"
    assert len(task.orders["planned"]) == 6
    assert parse(written(to_bddl(task))) == parse(examples / "snack.bddl")


@pytest.mark.parametrize(
    "restyle", [str.upper, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace(" ", "\t ")]
)
def test_case_and_white_space_change_nothing(snack, written, restyle):
    plain = read_task(written(snack)).model_dump(exclude={"instruction"})
    assert read_task(written(restyle(snack))).model_dump(exclude={"instruction"}) == plain


def test_a_fixture_with_no_starting_place_stays_a_fixture(snack, written):
    text = snack.replace("wooden_cabinet_1 - wooden_cabinet", "wooden_cabinet_1 - wooden_cabinet rack_1 - rack")
    expected = parse(written(text))
    assert parse(written(to_bddl(read_task(written(text))))) == expected


def test_each_of_liberos_arenas_is_known():
    stock.import_libero()
    from libero.libero.envs.regions import REGION_SAMPLERS

    ours = {arena.problem.lower(): [arena.table_kind] for arena in ARENAS.values()}
    assert ours == {problem: list(tables) for problem, tables in REGION_SAMPLERS.items()}


def test_an_instruction_cannot_change_the_scene(examples, written):
    task = read_task(examples / "breakfast.yaml")
    plain, odd = (task.model_copy(update={"instruction": text}) for text in ("eat", "é) (:goal (and)) ; ("))
    assert parse(written(to_bddl(odd))) == parse(written(to_bddl(plain)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(:goal", "((:goal", "brackets do not pair up"),
        ("(define", "(defin", r"one `\(define ...\)`"),
        ("(define", "(" * 5000, "nested too deeply"),
        ("(:goal", "(:gaol", "Unknown section ':gaol'. Nearest valid names: :goal"),
        ("(:goal", "(:init) (:goal", r"`\(:init ...\)` comes twice"),
        ("(:goal", "stray (:goal", "`stray` is not as LIBERO expects"),
        ("(:goal", "(:requirements", r"no `\(:goal ...\)`"),
        ("Kitchen_Tabletop", "Kitchen", "Nearest valid names: libero_kitchen_tabletop_manipulation"),
        ("Kitchen_Tabletop", "Study_Tabletop", "Declare `study_table - study_table`"),
        ("butter_1 - butter", "butter_1 - buter", "Unknown kind of object 'buter'. Nearest valid names: butter"),
        ("butter_1 - butter", "lunch - butter", "Name it like 'butter_1'"),
        ("butter_1 - butter", "butter_1 -butter", "`NAME - KIND`"),
        ("plate_1 - plate", "plate_1", "`NAME - KIND`"),
        ("plate_1 - plate", "plate_1 - plate wine_rack_1 - wine_rack", "Move it to :fixtures"),
        ("- wooden_cabinet", "- wooden_cabinet basket_1 - basket", "Move it to :objects"),
        ("(:target kitchen_table)", "(:target kitchn_table)", "Nearest valid names: kitchen_table"),
        ("(:ranges", "(:range", "Nearest valid names: :ranges"),
        ("((0 0.3 0.01 0.31))", "(0 0.3 0.01 0.31)", r"region cabinet_region, .*\(\(X0 Y0 X1 Y1\)\)"),
        ("((0 0.3 0.01 0.31))", "((0 0.3 0.01 0.31) (0 0 1 1))", "give one range"),
        ("((0 0.3 0.01 0.31))", "((0 0,3 0,01 0,31))", "plain numbers"),
        ("((0 0.3 0.01 0.31))", "((0 0.01 -0.3 0.31))", "wooden_cabinet_1.x: .* not a range"),
        ("((0 0.3 0.01 0.31))", "((0 nan 0.01 0.31))", "finite"),
        ("((-0.05 0.05))", "((-pi/8 pi/8))", "plain numbers"),
        ("aside_region", "table", "The name 'table' is taken"),
        ("kitchen_table_butter_region)", "butter_region)", "Nearest valid .* kitchen_table_butter_region"),
        ("(On butter_1 k", "(On buter_1 k", "Unknown object 'buter_1'. Nearest valid names: butter_1"),
        ("(On butter_1 k", "(Under butter_1 k", "Unknown starting relation 'under'"),
        ("(On butter_1 k", "(On plate_1 k", "'plate_1' starts in two places"),
        ("(On butter_1 kitchen_table_butter_region)", "", "'butter_1' is used, but has no starting place"),
        ("(On butter_1 kitchen_table_butter_region)", "(On butter_1 plate_1)", "Two objects start on 'plate_1'"),
        ("(On butter_1 kitchen_table_butter_region)", "(Not (Open x))", "list only plain facts"),
        ("(:goal (And", "(:goal (Or", "list only plain facts"),
        ("(:goal (And", "(:goal (Open x) (And", "one fact or one `And`"),
        ("(Close wooden_cabinet_1_top_region)", "(Up butter_1)", "Unknown predicate 'up'"),
        ("(Close wooden_cabinet_1_top_region)", "(Close wooden_cabinet_1)", "'wooden_cabinet_1' cannot be the object"),
        ("(In butter_1", "(On butter_1", "'wooden_cabinet_1_top_region' cannot be the target"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_in_a_bddl_file_is_named_in_one_line(snack, written, old, new, message):
    assert old in snack
    path = written(snack.replace(old, new))
    with pytest.raises(InputError, match=message) as error:
        read_task(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)
