"""Whole episodes on the virtual Piper, through piper_sdk, with the shipped policy."""

import json
import signal
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import can
import numpy as np
import pytest
from websockets.sync.server import serve

import lilo
from lilo.bench.loop import LoopTiming
from lilo.errors import InputError
from lilo.learning import guiding
from lilo.learning.takes import Taker
from lilo.learning.teaching import teach_recorded
from lilo.options import Options
from lilo.policies.loading import load_policy
from lilo.policies.remote import RemotePolicy
from lilo.policies.retrieval import PoolGuide
from lilo.records import Trial
from lilo.rigs import rig
from lilo.rigs.scene import _OnFullLooks, open_scene
from lilo.rigs.stages import RigStages
from lilo.runs.export import export_hdf5
from lilo.runs.folder import RunFolder
from lilo.tasks.library import find_task
from lilo.tasks.orders import one_order
from orchestrator.events import Stage, StageStarted
from perception.poses import distance_between
from robots.clock import wait
from robots.interface import RobotFault
from robots.piper.driver import PER_METRE, PER_RADIAN
from robots.piper.leader import Leader
from robots.piper.virtual import COLLIDED, FIRMWARE, VirtualPiper
from stella import wire
from stella.annotation import annotate, grow_pool
from stella.lessons import write_lessons
from stella.pool import Pool
from stella.recipe import load_recipe
from stella.sources import read_recordings
from stella.training import train

ORACLE = {"perception": "oracle", "seed": 1}


@pytest.fixture
def task(examples):
    return examples / "two-boxes.yaml"


@pytest.fixture
def rigs(monkeypatch):
    """The rigs that are opened. Their arms stay on the bus afterwards, as real ones would."""
    made, make, close = [], rig.Rig, VirtualPiper.close
    monkeypatch.setattr(rig, "Rig", lambda *parts: made.append(make(*parts)) or made[-1])
    monkeypatch.setattr(VirtualPiper, "close", lambda arm: None)
    yield made
    for each in made:
        close(each.rehearsal.arm)


@contextmanager
def policy_server(answer):
    def talk(connection):
        connection.send(wire.pack({}))
        for frame in connection:
            if (actions := answer(wire.unpack(frame), connection)) is not None:
                connection.send(wire.pack({"actions": actions}))

    with serve(talk, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


class Sabotaged:
    """The shipped policy, until it is lifting the first object."""

    def __init__(self, rigs, fault):
        self.shipped, self.rigs, self.fault = load_policy("stella")[1], rigs, fault
        self.image_size, self.struck = self.shipped.image_size, None

    def act(self, seen):
        if self.struck is None and seen.gripper.commanded_opening == 0 and seen.gripper.pose[2, 3] > 0.03:
            self.struck = self.rigs[-1].rehearsal.world.gripper_pose()
            if (actions := self.fault(self.rigs[-1], seen)) is not None:
                return actions
        return self.shipped.act(seen)


def ask_server(answer, timeout=60):
    def fault(_, seen):
        with policy_server(answer) as address:
            RemotePolicy(f"{address}?timeout={timeout}").act(seen)

    return fault


FAULTS = {
    "late policy": (lambda rig, _: wait(rig.robot.guard.clock, 2.5), "took 2.5 s to answer"),
    "late server": (ask_server(lambda *_: None, timeout=0.2), "did not answer in time"),
    "dead server": (ask_server(lambda _, connection: connection.close()), "hung up"),
    "lost camera": (lambda rig, _: rig.feeds["right"].unplug(), "right has stopped sending"),
    "quiet bus": (lambda rig, _: setattr(rig.rehearsal.arm, "unplugged", True), "arm has stopped reporting"),
    "robot fault": (lambda rig, _: setattr(rig.rehearsal.arm, "status", COLLIDED), "met something"),
    "nan": (lambda *_: np.full((4, 7), np.nan), "NaN"),
    "exception": (lambda *_: 1 / 0, "ZeroDivisionError"),
    "ctrl-c": (lambda *_: signal.raise_signal(signal.SIGINT), None),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_ends_with_the_arm_holding_its_pose_and_its_grip_and_the_episode_saved(
    task, robot_file, rigs, tmp_path, name
):
    fault, message = FAULTS[name]
    policy = Sabotaged(rigs, fault)
    with pytest.raises(RobotFault if message else KeyboardInterrupt, match=message):
        lilo.run(task, robot=robot_file(), policy=policy, out=tmp_path / "run", video=False, **ORACLE)
    rehearsal = rigs[0].rehearsal
    world, clock = rehearsal.world, rehearsal.wires.clock
    wait(clock, 0.2)
    stopped, held = world.gripper_pose(), world.pose("butter_1")
    wait(clock, 2)
    assert distance_between(stopped, policy.struck) < (0.1 if name == "lost camera" else 0.02)  # as far as it was sent
    assert distance_between(stopped, world.gripper_pose()) < 2e-4
    assert distance_between(held, world.pose("butter_1")) < 1e-3
    assert held[2, 3] - rigs[0].robot.guard.limits.workspace[0, 2] > 0.025
    frames = [(frame.arbitration_id, frame.data[1]) for frame in rehearsal.arm.heard]
    assert not [frame for frame in frames if frame[0] == 0x150 or frame == (0x471, 1)]
    (episode,) = (folder := RunFolder(tmp_path / "run")).read().episodes
    assert (message in episode.stopped if message else episode.interrupted) and not episode.strict_success
    assert len(folder.trajectory(episode).actions) == episode.control_steps > 60


def test_a_task_is_done_from_cameras_alone_after_a_drop_and_filmed(task, robot_file, tmp_path):
    episode = lilo.run(
        task, robot=robot_file(), disturb="drop", out=(out := tmp_path / "run"), perception="rgbd", seed=1
    )
    assert episode.strict_success and episode.success
    assert next(attempt.cause for attempt in episode.attempts if attempt.backtracked) == "dropped"
    assert max(episode.approach_errors) < 0.002
    assert (out / "video.mp4").stat().st_size > 10_000
    assert lilo.report(out).exists()
    with pytest.raises(InputError, match="LIBERO cannot replay it"):
        export_hdf5(out, tmp_path / "run.hdf5")


def test_a_planner_that_finds_no_plan_scores_nothing_and_the_arm_is_never_powered(task, robot_file, rigs):
    episode = lilo.run(task, robot=robot_file(), planner=SimpleNamespace(plan=lambda request: []), **ORACLE)
    assert episode.planning.problem
    assert (episode.success, episode.strict_success, episode.progress, episode.control_steps) == (False, False, 0, 0)
    assert {frame.arbitration_id for frame in rigs[0].rehearsal.arm.heard} == {FIRMWARE}


def test_a_plan_for_half_of_the_goal_earns_half(task, robot_file):
    steps = lilo.plan(task)[:2]
    episode = lilo.run(task, robot=robot_file(), planner=SimpleNamespace(plan=lambda _: steps), implied=True, **ORACLE)
    assert (episode.success, episode.strict_success, episode.progress) == (False, False, 0.5)


def test_a_lost_object_is_not_searched_for_in_a_glimpse_from_the_wrist():
    detector = _OnFullLooks(SimpleNamespace(detect=lambda look, kinds: ["something"]))
    looks = (SimpleNamespace(frames=dict.fromkeys(names)) for names in (["wrist"], ["front", "wrist"]))
    assert [detector.detect(look, []) for look in looks] == [[], ["something"]]


def test_an_evaluation_asks_for_each_reset_and_verdict_stops_at_a_fault_and_resumes(
    task, robot_file, rigs, tmp_path, monkeypatch, capsys
):
    short = tmp_path / "butter.yaml"
    short.write_text(task.read_text().partition("    - pick cream")[0])
    answers, policy = iter(["yes", "yes", "maybe", "n", "yes", "y"]), Sabotaged(rigs, FAULTS["exception"][0])
    monkeypatch.setattr("builtins.input", lambda: next(answers))
    options = {"robot": robot_file(ask=True), "policy": policy, "trials": 2, "out": tmp_path / "run", **ORACLE}
    with pytest.raises(RobotFault, match="The same --out takes the evaluation up again"):
        lilo.evaluate(short, **options)
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["errors"] == 1
    assert len(list((tmp_path / "run" / "trajectories").iterdir())) == 1
    rigs[0].rehearsal.arm._bus.shutdown()
    summary = lilo.evaluate(short, **options)
    assert (summary["episodes"], summary["errors"], summary["success_rate"], summary["strict_success_rate"]) == (
        2,
        0,
        1,
        0.5,
    )
    assert capsys.readouterr().out.count("Reset the scene") == 3


@contextmanager
def at_first_approach(task, robot, policy, guide=None):
    name, found = find_task(task)
    trial = Trial(name, found, *one_order(name, found, None, 1), options=Options(robot=robot, **ORACLE))
    with open_scene(trial, "") as (opened, perception):
        usual, policy = load_policy(policy)
        stages = RigStages(opened, perception, guide or usual, policy, trial)
        stages.survey()
        stages.reach(trial.skills[0])
        yield opened, perception, stages, trial.skills[0]


def test_a_joint_policy_runs_8_of_its_16_deltas_from_the_start_of_the_attempt(task, robot_file):
    seen = []

    def answer(request, _):
        seen.append(request)
        deltas = np.minimum(0.005 * (8 * len(seen) - 8 + np.arange(1, 17)), 0.1)
        deltas[8:] = 5  # what must never run
        return np.column_stack([np.zeros((16, 5)), deltas, np.full(16, 0.031)])

    with policy_server(answer) as address, at_first_approach(task, robot_file(), f"{address}?preset=joints") as parts:
        opened, _, stages, skill = parts
        start, started = opened.robot.joints(), opened.robot.now()
        stages.interact(skill)
        assert opened.robot.joints() - start == pytest.approx([0, 0, 0, 0, 0, 0.1], abs=1e-3)
        assert opened.robot.gripper().opening == pytest.approx(0.031, abs=3e-4)
        assert opened.robot.now() - started == pytest.approx(8 * len(seen) / 30, abs=0.2)
    assert (seen[0]["lilo/state"].shape, seen[0]["observation/image"].shape) == ((20,), (320, 480, 3))
    with pytest.raises(InputError, match="commands joints"):
        lilo.run(task, policy=f"{address}?preset=joints")


def test_pi05_is_sent_droids_keys_and_its_velocities_run_at_15_hz(task, robot_file):
    seen = []

    def answer(request, _):
        seen.append((request, parts[0].robot.now()))
        return np.tile([0, 0, 0, 0, 0, 0.1 * (len(seen) == 1), 0.6], (10, 1))

    with policy_server(answer) as address, at_first_approach(task, robot_file(), f"{address}?preset=droid") as parts:
        start = parts[0].robot.joints()
        parts[2].interact(parts[3])
        assert 0.04 < parts[0].robot.joints()[5] - start[5] <= 8 * 0.1 * 0.2
    (first, began), (last, _) = seen[0], seen[-1]
    assert {key.removeprefix("observation/"): np.shape(value) for key, value in first.items()} == {
        "exterior_image_1_left": (224, 224, 3),
        "wrist_image_left": (224, 224, 3),
        "joint_position": (6,),
        "gripper_position": (1,),
        "prompt": (),
    }
    assert not first["observation/exterior_image_1_left"][:30].any()  # padded, and not stretched
    assert [each["observation/gripper_position"][0] for each in (first, last)] == pytest.approx([0, 1], abs=0.02)
    assert seen[1][1] - began == pytest.approx(8 / 15, abs=0.04)


@pytest.mark.parametrize("actions", ["pose", "joint"])
def test_a_pick_shown_with_a_leader_becomes_a_take_to_teach_or_train_with(
    task, robot_file, tmp_path, monkeypatch, actions
):
    commands = []
    with (
        at_first_approach(task, robot_file(), "stella") as (opened, _, stages, skill),
        opened.robot.watched_by(commands.append),
    ):
        stages.interact(skill)  # what the person will do with the leader
    with (
        at_first_approach(task, robot_file(), "stella") as (opened, perception, _, skill),
        closing(Leader("leader", "virtual")) as leader,
        can.Bus("leader", interface="virtual") as handle,
    ):

        def move_leader():
            if not commands:
                return ""
            sent = np.round(commands.pop(0) * (units := [*[PER_RADIAN] * 6, PER_METRE]))
            data = np.array([*sent, 0], ">i4").tobytes()
            for index, name in enumerate([0x155, 0x156, 0x157, 0x159]):
                handle.send(can.Message(arbitration_id=name, data=data[8 * index :][:8]))
            while not (wish := leader.read()) or wish[1] is None or (np.round(np.append(*wish) * units) != sent).any():
                time.sleep(1e-4)  # the SDK reads in a thread
            return None

        taker = Taker(opened, perception, skill, actions, 64)
        list(guiding.lead(opened.robot, leader, move_leader, taker.note))
        assert opened.rehearsal.world.pose("butter_1")[2, 3] > 0.5
    write_lessons(tmp_path / "take.safetensors", [annotate(taker.take())])
    (take,) = read_recordings(tmp_path / "take.safetensors")
    demonstration = annotate(take).demonstration
    assert (take.instruction, demonstration.grips.tolist()) == ("pick butter", [-1, 1, 1])
    assert np.linalg.norm(demonstration.states[1, :3]) < 0.03  # it grasps at its frame, which is the butter's
    if actions == "joint":
        assert (take.fps, take.views, take.states.shape[1]) == (30, ["scene", "wrist"], 20)
        assert take.actions[:-1, :6] == pytest.approx(take.states[1:, 14:])
        changes = {"model.actions": "joint", "model.chunk": 16, "normalisation": "quantiles", "steps": 2, "groups": 1}
        list(grow_pool(tmp_path / "pool", [take, replace(take, states=take.states + 1e-4)]))
        list(train([tmp_path / "pool"], tmp_path / "model", load_recipe("small", changes)))
        with at_first_approach(task, robot_file(), str(tmp_path / "model")) as (opened, _, stages, skill):
            start, sent = opened.robot.joints(), []
            with (
                opened.robot.watched_by(lambda command: sent.append(command) or 1 / (len(sent) < 20)),
                pytest.raises(ZeroDivisionError),
            ):
                stages.interact(skill)
        low, high = np.percentile(take.actions[:, :6] - take.states[0, 14:], [0, 100], axis=0)
        assert ((low - 0.01 < sent[-1][:6] - start) & (sent[-1][:6] - start < high + 0.01)).all()
        assert abs(sent[-1][:6] - start).max() > 0.01
    else:
        assert (take.fps, take.views, take.states.shape[1]) == (20, ["wrist"], 14)
        travel = take.states[-1, :3] - take.states[0, :3]
        assert 0.25 * 0.05 * take.actions[:, :3].sum(axis=0) == pytest.approx(travel, abs=0.01)
        monkeypatch.chdir(tmp_path)
        taught = teach_recorded(task, ["pick butter_1"], Path("take.safetensors"), (0, 0, 0, 0), Options())
        with at_first_approach(task, robot_file(), "stella", PoolGuide(Pool([taught]))) as (opened, _, stages, skill):
            stages.interact(skill)
            stages.verify(skill)


def test_record_asks_first_saves_a_take_and_never_overwrites_one(task, robot_file, tmp_path, monkeypatch):
    keys, answers = iter([None] * 8 + [""]), ["yes", ""]
    monkeypatch.setattr(guiding, "Leader", lambda channel: Leader(channel, "virtual"))
    monkeypatch.setattr(guiding, "_typed", lambda: next(keys))
    monkeypatch.setattr("builtins.input", lambda: answers.pop(0))
    options = Options(robot=robot_file(leader="leader", ask=True), perception="rgbd")
    arguments = task, "pick butter_1", tmp_path / "take.safetensors", "pose", 32, options
    guiding.record(*arguments)
    assert (answers, next(read_recordings(arguments[2])).images(0).shape) == ([], (1, 32, 32, 3))
    with pytest.raises(ValueError, match="already exists"):
        guiding.record(*arguments)


def test_guiding_by_hand_sends_nothing_to_the_arm(robot_file):
    with rig.open_rig(robot_file(), "") as opened:
        keys, times = iter([None] * 30 + [""]), []
        list(guiding.guide(opened, lambda: next(keys), lambda: times.append(opened.robot.now())))
        assert np.diff(times) == pytest.approx(1 / 30)
        assert {frame.arbitration_id for frame in opened.rehearsal.arm.heard} == {0x4AF}


def test_the_bench_counts_every_delay_and_times_a_chunk_from_the_tick_before(monkeypatch):
    times = iter([0, 0.02, *(0.02 + np.cumsum([1, 1, 4, 1, 1]) / 30)])
    monkeypatch.setattr("lilo.bench.loop.time", SimpleNamespace(perf_counter=lambda: next(times)))
    timing = LoopTiming(SimpleNamespace(act=lambda seen: None))
    timing.on_event(StageStarted(0, Stage.INTERACTING, None))
    for tick in range(6):
        if tick in (0, 3):
            timing.act(None)
        timing.on_tick(None)
    assert (timing.missed, timing.latencies) == (pytest.approx(3 / 8), pytest.approx([0.02, 4 / 30]))
