import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lilo.tasks.sequences import skills_of
from perception.poses import UP, distance_between, make_pose, turn
from skills.executor import Executor
from skills.failures import AttemptFailed, Cause
from skills.interaction import MAX_STEPS, to_world
from skills.policy import PolicyError
from skills.teacher.expert import Teacher
from skills.verification import geometric


class Scripted:
    image_size = 32

    def __init__(self, chunk):
        self.chunk, self.seen = chunk, []

    def act(self, observation):
        self.seen.append(observation)
        return self.chunk(observation)


@pytest.fixture
def skills(kitchen_task):
    return skills_of(kitchen_task, "reorder-1")


@pytest.fixture
def taught(kitchen):
    teacher = Teacher()
    return Executor(*kitchen, teacher, teacher, seed=0)


def do(executor, skill):
    for stage in (executor.reach, executor.interact, executor.verify):
        stage(skill)


def test_every_approach_pose_is_8_cm_from_first_contact(kitchen, taught, skills):
    simulator, _ = kitchen
    for skill in skills:
        taught.reach(skill)
        start, contacts = simulator.gripper().pose, []
        moving = [simulator.robot_root, *([simulator.roots[skill.carried]] if skill.carried else [])]
        simulator.touched[:] = False

        def note(_, moving=moving, contacts=contacts):
            if np.delete(simulator.touched[moving], moving, axis=1).any():
                contacts.append(simulator.gripper().pose)

        with simulator.watched_by(note):
            taught.interact(skill)
        taught.verify(skill)
        assert distance_between(start, contacts[0]) >= 0.08, skill


def test_the_teacher_has_several_ways_and_they_follow_the_objects_yaw(kitchen, taught, skills):
    simulator, _ = kitchen
    ways = []
    for yaw in (0.0, 0.7):
        simulator.arrange({"cream_cheese_1": (-0.1, -0.1, yaw)})
        ways.append(Teacher().ways(skills[0], taught.look(), np.random.default_rng(0)))
    assert len({way.keyframes[1].round(2).tobytes() for way in ways[0]}) > 20
    spin = make_pose([-0.1, -0.1, 0], turn(0.7 * UP)) @ make_pose([0.1, 0.1, 0])
    assert np.allclose(ways[1][0].reference, spin @ ways[0][0].reference, atol=1e-6)
    for way in (ways[0][0], ways[1][0]):
        assert abs(way.keyframes[0][1, 0]) > 0.95  # closes across the box's narrow side


def test_a_pick_must_be_held_and_a_place_released(kitchen, taught, skills):
    simulator, _ = kitchen
    pick, place = skills[:2]
    before = taught.look()
    assert not geometric(pick, before, before)
    do(taught, pick)
    assert geometric(pick, before, taught.look())

    resume = simulator.checkpoint()
    while taught.look().holds(pick.subject):
        simulator.step(np.array([0, 0, 0, 0, 0, 0, -1.0]))
    assert simulator.pose(pick.subject)[2, 3] > before.scene.bodies[pick.subject].pose[2, 3] + 0.03
    assert not geometric(pick, before, taught.look())
    with pytest.raises(AttemptFailed, match=Cause.DROPPED):
        taught.reach(place)

    resume()
    taught.reach(place)
    verdicts = []  # where LIBERO's own predicate holds: is the object moving or touched, and is it verified?

    def note(_):
        now = taught.look()
        if simulator.env._eval_predicate(("in", place.subject, place.target)):
            busy = now.scene.bodies[place.subject].speed > 0.05 or now.touches(place.subject)
            verdicts.append((busy, geometric(place, before, now)))

    with simulator.watched_by(note):
        taught.interact(place)
    assert (True, False) in verdicts
    assert (True, True) not in verdicts
    assert verdicts[-1] == (False, True)


def test_a_restless_policy_gets_200_steps_in_chunks_of_8(kitchen, skills):
    policy = Scripted(lambda seen: np.tile([(-1) ** (seen.step // 8) * 0.3, 0, 0, 0, 0, 0, -1], (8, 1)))
    executor = Executor(*kitchen, Teacher(), policy, seed=0)
    with pytest.raises(AttemptFailed, match=Cause.NOT_VERIFIED):
        do(executor, skills[0])
    assert [seen.step for seen in policy.seen] == list(range(0, MAX_STEPS, 8))
    first = policy.seen[0]
    assert (first.instruction, first.image.shape) == ("pick cream cheese", (32, 32, 3))
    assert distance_between(first.gripper.pose, executor.way.keyframes[0]) < 0.01


def test_a_retry_takes_another_way(kitchen, skills):
    executor = Executor(*kitchen, Teacher(), Scripted(lambda _: -np.eye(7)[6:]), seed=0)
    poses = []
    for _ in range(2):
        with pytest.raises(AttemptFailed):
            do(executor, skills[2])
        poses.append(executor.way.poses[1])
    assert abs(poses[0] - poses[1]).max() > 0.1


@pytest.mark.parametrize(
    "chunk", [None, "go", np.zeros(7), np.zeros((9, 7)), np.zeros((0, 7)), np.full((1, 7), np.nan)]
)
def test_a_bad_chunk_never_reaches_the_robot(chunk):
    with pytest.raises(PolicyError):
        to_world(chunk, np.eye(4))


def test_actions_are_turned_into_the_world_and_limited():
    reference = make_pose([1, 2, 3], turn(np.pi / 2 * UP))
    assert np.allclose(to_world([[5, 0, 0.5, 0, 0.2, 0, 0.1]], reference), [[0, 1, 0.5, -0.2, 0, 0, 1]])


def test_a_bowl_that_is_wedged_on_the_open_fingers_is_let_go(kitchen, taught, skills):
    simulator, pick = kitchen[0], next(skill for skill in skills if "bowl" in skill.subject)
    taught.reach(pick)
    axes = Rotation.from_matrix([[-0.3905, 0.1073, 0.9143], [0.8296, 0.4715, 0.299], [-0.3991, 0.8753, -0.2732]])
    simulator.put(pick.subject, simulator.gripper().pose @ make_pose([0.0046, -0.0171, 0.0513], axes.as_matrix()))
    simulator.rest()
    assert taught.look().touches(pick.subject)
    taught.survey()
    assert not taught.look().touches(pick.subject)
