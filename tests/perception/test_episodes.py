import inspect
import io
from pathlib import Path

import numpy as np
import pytest

import lilo
from lilo.episodes.scoring import Judge, Scorer
from lilo.tasks.sequences import parse_skill
from orchestrator.events import SkillSkipped
from robots.interface import SetupError
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator
from skills.builtin import KINDS
from skills.executor import Executor
from skills.failures import AttemptFailed, Cause
from skills.teacher.expert import Teacher

CHEESE = "cream_cheese_1"


@pytest.fixture
def task_file(kitchen_task, tmp_path):
    """Writes a task in the kitchen's scene, which is then not built again."""

    def write(*steps):
        task = kitchen_task.model_copy(update={"orders": {"only": list(steps)}, "goal": []})
        (tmp_path / "task.yaml").write_text(task.model_dump_json(exclude_defaults=True))
        return tmp_path / "task.yaml"

    return write


def test_bowls_are_nested_and_a_drawer_shut_while_only_the_scorer_reads_the_truth(task_file, monkeypatch):
    readers = set()

    def watch(owner, name):
        def watched(*arguments, original=getattr(owner, name)):  # noqa: B008
            files = (Path(each.filename).name for each in inspect.stack(0)[1:])
            readers.add(next(file for file in files if file not in ("oracle.py", Path(__file__).name)))
            return original(*arguments)

        monkeypatch.setattr(owner, name, watched)

    for name in ("scene", "glance", "cloud", "wrist_view"):
        watch(Oracle, name)
    watch(Simulator, "pose")
    steps = [
        f"{verb} akita_black_bowl_3 {target}" for verb, target in (("pick", ""), ("place_on", "akita_black_bowl_2"))
    ]
    episode = lilo.run(task_file(*steps, "close wooden_cabinet_1_bottom_region"), perception="rgbd", seed=4)
    assert episode.strict_success and Cause.UNSURE not in [failure.cause for failure in episode.failures]
    assert readers == {"scoring.py"}


def test_a_dropped_object_is_found_and_picked_again(task_file):
    task = task_file(f"pick {CHEESE}", f"place_in {CHEESE} basket_1_contain_region")
    episode = lilo.run(task, perception="rgbd", policy="teacher", disturb="drop")
    assert episode.strict_success and episode.failures[0].cause is Cause.DROPPED


def test_the_wrist_camera_goes_to_look_for_what_the_others_cannot_see(stage):
    stage.put(CHEESE, place := np.array([-0.17, -0.45, 0.91]))
    stage.change(CHEESE, start=place + 0.03)
    stage.cameras = [camera for camera in stage.cameras if camera.on_wrist]
    sight, teacher = stage.sight(), Teacher()
    assert not sight.scene().bodies[CHEESE].sure
    Executor(stage.simulator, sight, teacher, teacher, 0).reach(parse_skill(f"pick {CHEESE}", stage.task.layout))
    assert stage.miss(sight.scene(), CHEESE) < 0.005
    assert np.linalg.norm(stage.simulator.gripper().pose[:2, 3] - place[:2]) < 0.03


def test_an_object_that_cannot_be_found_is_not_reached_for(stage):
    stage.put(CHEESE, [1.5, 1.5, 0.1])
    executor = Executor(stage.simulator, stage.sight(), Teacher(), Teacher(), 0)
    with pytest.raises(AttemptFailed, match="unsure"):
        executor.reach(parse_skill(f"pick {CHEESE}", stage.task.layout))


def test_a_move_that_is_wrongly_skipped_does_not_score(stage):
    skills = [parse_skill(step, stage.task.layout) for step in stage.task.orders["reorder-1"]]
    scorer = Scorer(stage.simulator, Judge(stage.simulator, stage.truth, stage.task, KINDS), skills)
    for expected in (0, 2):
        scorer.on_event(SkillSkipped(0))
        scorer.on_event(SkillSkipped(1))
        assert scorer.passed == expected
        stage.put(CHEESE, stage.simulator.pose("basket_1")[:3, 3] + [0, 0, 0.05])


def test_an_operator_can_be_the_only_verifier(task_file, tmp_path, monkeypatch, capsys):
    (tmp_path / "paper.yaml").write_text("version: 1\nsource: oracle\nverification: operator")
    task, options = task_file("close wooden_cabinet_1_bottom_region"), {"perception": tmp_path / "paper.yaml"}
    monkeypatch.setattr("sys.stdin", io.StringIO("perhaps\nn\n"))
    episode = lilo.run(task, policy="teacher", ablate="recovery", show=True, **options)
    assert episode.strict_success and [failure.cause for failure in episode.failures] == [Cause.NOT_VERIFIED]
    assert capsys.readouterr().out.count("Did `close wooden_cabinet_1_bottom_region` succeed?") == 2
    with pytest.raises(SetupError, match="nobody can answer"):
        lilo.run(task, policy="teacher", **options)
