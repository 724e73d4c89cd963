"""Policies that do a task alone, the Gymnasium environments, and stock LIBERO's pictures."""

import atexit
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import lilo
from lilo.environments import Environment
from lilo.episodes import episode
from lilo.episodes.world import world_for
from lilo.records import Trial
from lilo.runs.folder import RunFolder
from lilo.tasks.bddl import to_bddl
from lilo.tasks.library import find_task, find_tasks
from lilo.tasks.orders import one_order
from robots.libero import stock
from skills.teacher.expert import Teacher

CONFIGURATIONS = [f"{name}.{order}" for name, task in find_tasks(["benchmark"]).items() for order in task.orders]
HEAVY = ["mplib", "open3d", "stella.model", "torch", "transformers"]


class Replay:
    """Repeats an episode's actions, from the end of its settling."""

    image_size = 0

    def __init__(self, folder):
        (done, *_) = RunFolder(folder).read().episodes
        self.actions, self.seen = RunFolder(folder).trajectory(done).actions[done.attempts[0].start :], []

    def act(self, observation):
        self.seen.append(observation)
        return self.actions[observation.step : observation.step + 8]


def test_a_whole_task_policy_is_scored_from_its_own_actions(reference, short_task):
    done = lilo.run(short_task, policy=(policy := Replay(reference.folder)), whole_task=True, seed=3, max_steps=30)
    assert (done.halted, done.progress, done.working_steps, done.reaches) == ("out of steps", 0, 30, 0)
    assert [(seen.step, seen.skill) for seen in policy.seen] == [(step, "pick butter") for step in (0, 8, 16, 24)]
    assert policy.seen[0].instruction == "put the butter in the basket"


def test_an_environment_starts_as_eval_does_and_its_rewards_sum_to_the_progress(short_task, tmp_path):
    lilo.run(short_task, policy="teacher", seed=5, out=tmp_path, video=False)
    done = lilo.run(short_task, policy=Replay(tmp_path), whole_task=True, seed=5)
    assert (done.success, done.halted, [each.passed for each in done.attempts]) == (True, None, [True, True])

    with Environment(short_task, image_size=0) as env:
        env.reset(seed=5)
        steps = [env.step(action) for action in Replay(tmp_path).actions[: done.working_steps]]
        with pytest.raises(lilo.InputError, match="7 finite numbers"):
            env.step(list("forward"))
        with pytest.raises(lilo.InputError, match="7 finite numbers"):
            env.step(np.zeros(6))
    _, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    assert [reward for reward in rewards if reward] == [0.5, 0.5]
    assert (terminated.index(True), any(truncated), infos[-1]["is_success"]) == (len(steps) - 1, False, True)


def test_a_policy_that_sees_asks_for_stock_liberos_pictures_and_state(short_task):
    name, task = find_task(short_task)
    env, seen = stock.make_env(to_bddl(task), cameras=True), []
    atexit.unregister(sys.modules["OpenGL.EGL"].eglTerminate)  # robosuite would end the display before lilo is done

    def stock_view():
        simulator, _ = world_for(task)
        env.sim.model.body_pos[:] = simulator.model.body_pos
        env.sim._render_context_offscreen.gl_ctx.make_current()
        return env.regenerate_obs_from_state(simulator.state())

    class Whole:
        image_size = 256

        def act(self, observation):
            seen.append((observation, stock_view()))
            return np.zeros((1, 7))

    class Interacting(Teacher):
        image_size, full_fidelity = 256, True

        def act(self, observation):
            seen.append((observation, stock_view()))
            return super().act(observation)

    lilo.run(short_task, policy=Whole(), whole_task=True, max_steps=1)
    trial = Trial(name, task, *one_order(name, task, None, 0))
    episode.play(trial, Teacher(), Interacting(), should_stop=lambda: len(seen) > 1)
    (whole, theirs), (interacting, later) = seen
    assert abs(whole.image - theirs["agentview_image"][::-1].astype(int)).mean() < 1
    assert abs(whole.wrist_image - theirs["robot0_eye_in_hand_image"][::-1].astype(int)).mean() < 1
    expected = [*theirs["robot0_eef_pos"], *theirs["robot0_gripper_qpos"]]
    assert whole.state[[0, 1, 2, 6, 7]] == pytest.approx(expected, abs=1e-3)
    unmasked = interacting.image.any(axis=-1)
    assert unmasked.mean() > 0.7
    assert abs(interacting.image - later["robot0_eye_in_hand_image"][::-1].astype(int))[unmasked].mean() < 1


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        # Turning the knob is the first skill of one order, and is out of order in the other.
        ("whole_task_policy", "stove-and-moka-pot/original: progress 33%\nstove-and-moka-pot/reorder-1: progress 0%\n"),
        ("gymnasium_loop", "(256, 256, 3)\nprogress 0%\n"),
    ],
)
def test_the_examples_run_without_the_motion_planner_or_the_model(examples, example, printed):
    code = f"import runpy, sys; runpy.run_module('{example}', run_name='__main__'); print({HEAVY} & sys.modules.keys())"
    result = subprocess.run([sys.executable, "-c", code], cwd=examples, capture_output=True, text=True)
    assert result.stderr == ""
    assert result.stdout.endswith(f"{printed}set()\n")


def test_a_result_that_comes_out_of_order_ends_the_episode(examples):
    with Environment(examples / "breakfast.yaml", "mug-first", image_size=0) as env:
        _, info = env.reset(seed=0)
        simulator, _ = env._world
        simulator.put("butter_1", simulator.pose("basket_1") + np.outer([0, 0, 0.06, 0], [0, 0, 0, 1]))
        _, reward, terminated, _, after = env.step(np.zeros(7))
    assert info["instruction"] == "place white mug on the plate, then place butter in the basket"
    assert (reward, terminated, after["out_of_order"], after["progress"]) == (0, True, True, 0)


@pytest.mark.parametrize(("name", "value"), [("image_size", (128, 128)), ("image_size", 128.0), ("max_steps", 0)])
def test_an_environments_bad_setting_is_named(name, value):
    with pytest.raises(lilo.InputError, match=f"`{name}` as one whole number"):
        Environment("two-mugs", **{name: value})


def test_each_configuration_is_registered():
    assert len(CONFIGURATIONS) == 21
    assert {f"lilo/{name}-v0" for name in CONFIGURATIONS} <= gymnasium.registry.keys()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", [CONFIGURATIONS[0], *(pytest.param(name, marks=pytest.mark.slow) for name in CONFIGURATIONS[1:])]
)
def test_an_environment_passes_gymnasiums_checker(name):
    with gymnasium.make(f"lilo/{name}-v0", image_size=32) as env:
        check_env(env.unwrapped, skip_render_check=name != CONFIGURATIONS[0], skip_close_check=True)
        assert env.reset(seed=0)[1]["progress"] == 0
