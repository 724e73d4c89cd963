"""The shipped policy with its pool, and what is taught to it or taken from it."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import lilo
from lilo.episodes.world import world_for
from lilo.learning.collection import Shard, record_shard
from lilo.learning.drills import toppled
from lilo.paths import SHIPPED
from lilo.policies.beside import shipped_model_beside
from lilo.policies.loading import check_policy, load_policy, state_row
from lilo.runs.provenance import policy_hash
from lilo.tasks.library import BUILT_IN, find_task, find_tasks
from lilo.tasks.sequences import parse_skill, skills_of
from orchestrator.machine import Orchestrator
from perception.poses import UP, invert, make_pose, turn
from skills.executor import Executor
from skills.situation import Situation
from skills.teacher.expert import Teacher
from stella.aligner import can_align, displacements
from stella.aligner_training import sightings_in, train_aligner
from stella.annotation import annotate
from stella.demonstration import Lesson, Take
from stella.lessons import write_lessons
from stella.pictures import film
from stella.pool import Pool
from stella.query import Query

RESERVED = ("cookie", "popcorn", "macaroni", "ramekin")


def test_the_pool_serves_every_built_in_task_and_holds_no_reserved_object():
    for task in find_tasks(BUILT_IN).values():
        check_policy("stella", [skill for order in task.orders for skill in skills_of(task, order)])
    instructions = load_policy("stella")[0].pool.instructions
    assert not [each for each in instructions if any(name in each for name in RESERVED)]
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*.*")) < 20e6


def test_a_place_borrows_only_from_places_at_the_same_target(kitchen_task):
    guide, _ = load_policy("stella")
    skill = parse_skill("place_on cream_cheese_1 plate_1", kitchen_task.layout)
    assert not guide.pool.exact(skill.instruction)
    borrowed = {each.instruction for each in guide.demonstrations(skill)}
    assert len(borrowed) > 1
    assert all(each.endswith(" on the plate") for each in borrowed)


def test_the_ways_to_pick_move_with_the_object(kitchen, kitchen_task):
    simulator, perception = kitchen
    guide, skill = load_policy("stella")[0], parse_skill("pick cream_cheese_1", kitchen_task.layout)

    def grasps_on_the_object():
        situation = Situation(perception.scene(), simulator.gripper(), simulator.arm.hand)
        ways = guide.ways(skill, situation, np.random.default_rng(0))
        return invert(simulator.pose(skill.subject)) @ [way.poses[1] for way in ways]

    before = grasps_on_the_object()
    simulator.put(skill.subject, make_pose([0.03, -0.02, 0], turn(0.7 * UP)) @ simulator.pose(skill.subject))
    assert len(before) > 10
    assert np.allclose(grasps_on_the_object(), before, atol=1e-3)


def test_a_fallen_object_is_picked_with_another_objects_grasp(tmp_path):
    (file := tmp_path / "pot.yaml").write_text(
        "{version: 1, instruction: x, arena: kitchen, objects: {moka_pot_1: {x: [-0.15, -0.1], y: [0, 0.1]}},"
        " orders: {only: [pick moka_pot_1, place_on moka_pot_1 table]}}"
    )
    simulator, truth = world_for(task := find_task(file)[1])
    simulator.reset(0)
    simulator.settle()
    simulator.put("moka_pot_1", toppled(truth.scene().bodies["moka_pot_1"], np.random.default_rng(0)))
    simulator.rest()
    assert abs(simulator.pose("moka_pot_1")[2, 2]) < 0.5
    assert Orchestrator(Executor(simulator, truth, *load_policy("stella"), 0), task.layout).run(skills_of(task, "only"))


def test_training_the_aligner_lowers_its_error(tmp_path):
    groups = sightings_in(record_shard(Shard(tmp_path, 0, 9, 2)))
    errors = []
    for steps in (2, 120):
        aligner, shown = train_aligner(groups, steps, 0), groups[0]
        approach, contact = shown.keyframes[:1].swapaxes(0, 1)
        wanted = np.array([[0.7, -0.6, 0]])
        grippers = np.stack([displacements(wanted, contact) @ approach, approach], axis=1)
        scores = aligner(*aligner.project(shown.shown[None, [0, 0]], grippers, contact))[1]
        errors.append(abs((scores.softmax(1) @ aligner.candidates).detach().numpy() - wanted)[0, :2].max())
    assert errors[1] < 0.3 < errors[0]


class Watching:
    """Ends the run at its first look."""

    image_size = 64

    def __init__(self):
        self.seen = []

    def act(self, observation):
        self.seen.append(observation)
        raise InterruptedError


def first_sight(task, part=None, **options):
    with pytest.raises(InterruptedError):
        lilo.run(task, policy=(policy := Watching()), ablate=part, **options)
    return policy.seen[0]


def test_each_ablation_takes_away_its_own_part():
    whole, unreached, unmasked, blind, bare, misled = (
        first_sight("soup-and-cheese", part) for part in (None, "reaching", "masking", "image", "demo", "wrong-demo")
    )
    assert np.allclose(whole.gripper.pose[:2, 3], whole.demonstration.states[0, :2], atol=0.02)
    assert not np.allclose(unreached.gripper.pose[:2, 3], unreached.demonstration.states[0, :2], atol=0.02)
    assert unmasked.image.any(axis=2).sum() > whole.image.any(axis=2).sum() > 0 == blind.image.sum()
    assert bare.demonstration is None
    assert misled.demonstration.instruction != misled.instruction == whole.demonstration.instruction


def test_a_changed_look_changes_only_the_picture_and_only_for_its_episode():
    before = first_sight("soup-and-cheese")
    for kind in ("lighting", "texture", "camera"):
        changed = first_sight("soup-and-cheese", disturb=kind)
        assert np.array_equal(changed.gripper.pose, before.gripper.pose)
        assert abs(changed.image.astype(int) - before.image).mean() > 1, kind
    assert np.array_equal(first_sight("soup-and-cheese").image, before.image)


@pytest.mark.parametrize("shift", [(0, 0), (0.015, 0), (-0.01, 0.012)])
def test_the_policy_sees_how_far_its_frame_is_out(shift):
    seen, error = first_sight("soup-and-cheese"), make_pose([*shift, 0])
    misled = replace(seen, gripper=seen.gripper.relative_to(invert(error)))
    policy = load_policy("stella")[1]
    assert np.allclose(policy.locate(misled)[:3, 3], error[:3, 3], atol=0.005)
    assert np.allclose(policy.locate(replace(misled, image=0 * seen.image)), np.eye(4), atol=0.002)


def test_the_policy_needs_its_demonstration():
    assert lilo.run("soup-and-cheese").first_attempt_success
    assert not lilo.run("soup-and-cheese", ablate="wrong-demo").first_attempt_success


@pytest.mark.parametrize("part", ["image", "masking", "demo", "wrong-demo", "text-only", "image-only"])
def test_an_ablation_that_the_teacher_cannot_feel_is_refused(part):
    with pytest.raises(lilo.InputError, match=part):
        lilo.run("two-mugs", policy="teacher", ablate=part)


def test_one_taught_demonstration_lets_the_next_run_pick_a_new_object(examples, command, tmp_path, monkeypatch):
    task = examples / "new-objects.yaml"
    monkeypatch.chdir(tmp_path)
    untaught = policy_hash("stella")
    with pytest.raises(lilo.InputError, match="lilo teach"):
        lilo.run(task)
    assert "Nearest valid names: pick popcorn_1" in command("teach", task, "pick popcorn").stderr
    assert command("teach", task).stdout.count("Added to lilo-pool: pick ") == len(RESERVED)
    assert policy_hash("stella") != untaught
    assert lilo.run(task, seed=1).strict_success


def test_a_recording_in_the_worlds_frame_teaches_a_pick(command, tmp_path, monkeypatch):
    task = tmp_path / "popcorn.yaml"
    task.write_text(
        "{version: 1, instruction: lift, arena: kitchen, orders: {only: [pick popcorn_1, place_on popcorn_1 table]},"
        " objects: {popcorn_1: {x: [-0.2, 0], y: [-0.2, 0.2]}}}"
    )
    monkeypatch.chdir(tmp_path)
    simulator, truth = world_for(found := find_task(task)[1])
    simulator.reset(3)
    simulator.settle()
    skill, teacher, rows = parse_skill("pick popcorn_1", found.layout), Teacher(), []
    (x, _, _, at_x), (y, _, _, at_y), (*_, at_z), _ = skill.reference(truth.scene())
    executor = Executor(simulator, truth, teacher, teacher, 0)

    def record(_):
        rows.append(([truth.wrist_view({"popcorn_1"}, 96)], state_row(simulator.gripper())))

    with simulator.watched_by(record):
        executor.reach(skill)
        executor.interact(skill)
    views, states = map(np.array, zip(*rows, strict=True))
    take = Take("anything", ["wrist"], *film(views), states)
    write_lessons(file := tmp_path / "take.safetensors", [Lesson(annotate(take).demonstration, recording=take)])

    assert "--reference" in command("teach", task, skill, "--from", file).stderr
    taught = command("teach", task, skill, "--from", file, "--reference", at_x, at_y, at_z, np.arctan2(y, x))
    assert "Added to lilo-pool: pick popcorn" in taught.stdout
    assert lilo.run(task, seed=1).first_attempt_success


def test_a_libero_task_with_no_demonstration_is_scored_as_a_failure():
    summary = lilo.evaluate(
        "libero-90.study-scene4-pick-up-the-book-on-the-right-and-place-it-under-the-cabinet-shelf", trials=1
    )
    assert (summary["episodes"], summary["errors"], summary["strict_success_rate"]) == (1, 0, 0)
    assert "no demonstration" in [failure["cause"] for failure in summary["failures"]]


def test_the_aligner_is_for_taking_hold_and_not_for_a_drawer_that_may_be_anywhere():
    usable = Counter(each.instruction.split()[0] for each in Pool.load(SHIPPED / "pool") if can_align(each))
    assert usable["pick"] > 700 and usable["place"] == 0
    drawers = [each for each in Pool.load(SHIPPED / "pool") if re.match("(open|close) .* drawer", each.instruction)]
    assert drawers and not any(map(can_align, drawers))


def test_the_model_beside_a_run_acts_as_it_does_in_this_process():
    shown = Pool.load(SHIPPED / "pool").exact("pick butter")[0]
    query = Query([shown.images[0]], shown.states[0], shown.instruction, shown)
    with shipped_model_beside():
        beside = load_policy("stella")[1].model
        answers = beside.locate(query), beside.act(query)
    here = load_policy("stella")[1].model
    assert type(here) is not type(beside) and here.config == beside.config
    assert all(map(np.array_equal, answers, (here.locate(query), here.act(query))))
