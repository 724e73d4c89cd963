from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.events import Backtracked, Replanned, SkillFailed, SkillPassed, SkillSkipped, Stage, StageStarted
from orchestrator.machine import BUDGET, Orchestrator, Recovery
from orchestrator.planner import plan
from orchestrator.state import InvalidPlan, State
from orchestrator.symbolic import check
from perception.boxes import NO_BOXES, make_boxes
from perception.poses import UP, make_pose
from perception.scene import Body, Joint, Region, Scene
from skills.failures import AttemptFailed, Cause
from skills.layout import TABLE

MOVE, TURN, OTHER_MOVE = "place_in butter inside", "turn_on stove", "place_in box inside"
THREE = f"{MOVE}, {TURN}, {OTHER_MOVE}"
SIDE = 0.02
STATES = {"open": (0.5, 2), "turnon": (0.5, 2), "close": (-1, 0.5), "turnoff": (-1, 0.5)}


class World:
    """Stages in a scene of cubes, where a skill whose preconditions are met simply takes effect.

    A stage fails when `fails(stage, skill)` gives a cause. After each skill, the facts from `upset(skill)` come true.
    """

    def __init__(self, start, fails, upset):
        self.state, self._fails, self._upset = start, fails, upset
        self.done = []

    def survey(self):
        if self.state.held:
            self.state.set(("on", self.state.held, TABLE))
        layout, regions, joints = self.state.layout, {}, {}
        bodies = {name: self._body(name) for name, part in layout.parts.items() if part.owner == name}
        for name, part in layout.parts.items():
            if name not in bodies:
                size = np.array([1000 if name == TABLE else 0.1, 0.1, SIDE])
                regions[name] = Region(part.owner, make_pose(self._position(name)), size)
            if "open" in part.wordings or "turn_on" in part.wordings:
                position = self.state.holds(("open", name)) or self.state.holds(("turnon", name))
                joints[name] = Joint(part.owner, True, UP, UP, float(position), STATES, np.ones(1, bool))
        return Scene(bodies, regions, joints, NO_BOXES)

    def reach(self, skill, upcoming):
        self._stage(Stage.REACHING, skill)

    def interact(self, skill):
        self._stage(Stage.INTERACTING, skill)

    def verify(self, skill):
        self._stage(Stage.VERIFYING, skill)
        if any(self.state.obstacle(skill, need) for need in skill.needs):
            raise AttemptFailed(Cause.NOT_VERIFIED)
        self.done.append(skill)
        self.state.set(skill.effect)
        for fact in [] if skill.picks else self._upset(skill):
            self.state.set(fact)

    def _stage(self, stage, skill):
        if cause := self._fails(stage, skill):
            raise AttemptFailed(cause)

    def _position(self, name):
        """A spot on a line of its own, unless it is in, on or beside something. The table is under that line."""
        layout = self.state.layout
        match next((fact for fact in self.state.facts if fact[1] == name), None):
            case ("in" | "on" | "beside" as relation, _, target) if target != TABLE:
                lift = {"in": -0.5 * SIDE * UP, "on": 2 * SIDE * UP, "beside": [3 * SIDE, 0, 0]}[relation]
                return self._position(target) + lift
        height = 0 if layout.owner(name) is None else 2 * SIDE if name in layout.objects else 1
        return np.array([list(layout.parts).index(name), 0, height])

    def _body(self, name):
        layout = self.state.layout
        centres = [self._position(part) for part in layout.parts if layout.owner(part) == name]
        return Body(make_pose(self._position(name)), make_boxes(centres, SIDE), 0.0, name in layout.objects)


@pytest.fixture(scope="session")
def run(pantry):
    def run(moves, fails=lambda *_: None, upset=lambda _: [], start="", recovery=Recovery.FULL, replans=()):
        skills = pantry.skills(moves) if isinstance(moves, str) else moves
        events, world = [], World(pantry.state(start), fails, upset)
        done = Orchestrator(world, pantry.layout, [events.append], recovery).run(skills, replans)
        return done, events, world

    return run


def failing(stage, kind, *causes):
    pending = list(causes)
    return lambda at, skill: pending.pop(0) if pending and (at, skill.kind.name) == (stage, kind) else None


def once_after(kind, facts):
    pending = [facts]
    return lambda skill: pending.pop() if pending and skill.kind.name == kind else []


def attempts(events):
    return [event.position for event in events if isinstance(event, StageStarted) and event.stage is Stage.REACHING]


def failures(events):
    return Counter(event.position for event in events if isinstance(event, SkillFailed))


@settings(max_examples=200)
@given(
    st.integers(1, 6),
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from([Recovery.FULL, Recovery.NAIVE]),
    st.integers(0, 2),
    st.integers(),
)
def test_no_pattern_of_failures_and_upsets_exceeds_n_times_k_for_each_plan(
    pantry, run, moves, rates, recovery, replans, seed
):
    skills, end = pantry.wander(pantry.state(), moves, seed)
    rate, random = dict(zip(Stage, rates, strict=True)), Random(seed)
    upsets = [("on", name, TABLE) for name in pantry.layout.objects] + pantry.facts(
        "open top, close door, turnoff stove"
    )
    done, events, world = run(
        skills,
        lambda stage, _: random.random() < rate[stage] ** 3 and random.choice(list(Cause)),
        lambda _: [fact for fact in upsets if random.random() < rate[Stage.SURVEYING] ** 3],
        recovery=recovery,
        replans=[lambda state, failed: plan(end.facts, state, failed=failed)] * replans,
    )
    plans = [(skills, [])]
    for event in events:
        if isinstance(event, Replanned):
            plans.append((event.skills, []))
        plans[-1][1].append(event)
    assert len(plans) <= 1 + replans
    for number, (steps, heard) in enumerate(plans, 1):
        counts = failures(heard)
        assert counts.total() <= len(steps) * BUDGET
        assert max(counts.values(), default=0) <= BUDGET
        assert (BUDGET not in counts.values()) == (done and number == len(plans))
    if done:
        finished = {event.position for event in heard if isinstance(event, SkillPassed | SkillSkipped)}
        assert finished == set(range(len(steps)))
    if done and recovery is Recovery.FULL and len(plans) == 1:
        scene = world.survey()
        assert all(skill.achieved(scene) for skill in skills if end.holds(skill.effect))


@settings(max_examples=200)
@given(st.integers(1, 10), st.integers())
def test_a_valid_plan_that_nothing_upsets_has_no_failures(pantry, run, moves, seed):
    skills, _ = pantry.wander(pantry.state(), moves, seed)
    done, events, _ = run(skills)
    assert (done, failures(events)) == (True, {})


def test_a_successful_pick_resets_no_counter(run):
    """Each pick fails nine times before it works, and the place never does: fresh budgets would allow 100."""
    picks = iter(range(1, 1000))

    def fails(stage, skill):
        return stage is Stage.VERIFYING and (skill.target or next(picks) % 10) and Cause.NOT_VERIFIED

    done, events, _ = run(MOVE, fails)
    assert (done, failures(events)) == (False, {0: 10, 1: 1})


def test_two_results_that_undo_each_other_end_the_plan(pantry, run):
    upsets = {"turn_on": "on butter table", "place_in": "turnoff stove"}
    done, events, _ = run(f"{MOVE}, {TURN}", upset=lambda skill: pantry.facts(upsets[skill.kind.name]))
    assert (done, failures(events)) == (False, {1: 10, 2: 9})


def test_a_failed_pick_or_articulation_goes_back_through_reaching(run):
    assert attempts(run(f"{TURN}, {MOVE}", failing(Stage.VERIFYING, "turn_on", Cause.NOT_VERIFIED))[1]) == [0, 0, 1, 2]
    assert attempts(run(f"{TURN}, {MOVE}", failing(Stage.VERIFYING, "pick", Cause.NOT_VERIFIED))[1]) == [0, 1, 1, 2]


def test_a_failed_place_backtracks_to_the_latest_pick(run):
    done, events, _ = run(THREE, failing(Stage.VERIFYING, "place_in", None, Cause.NOT_VERIFIED))
    assert (done, attempts(events)) == (True, [0, 1, 2, 3, 4, 3, 4])
    assert Backtracked(4, 3) in events


def test_a_place_that_found_no_way_keeps_its_object_unless_it_dropped_it(run):
    assert attempts(run(MOVE, failing(Stage.REACHING, "place_in", Cause.NO_PATH))[1]) == [0, 1, 1]
    assert attempts(run(MOVE, failing(Stage.REACHING, "place_in", Cause.DROPPED))[1]) == [0, 1, 0, 1]


def test_a_place_that_finds_no_way_twice_sets_its_object_down_and_takes_it_afresh(pantry, run):
    done, _, world = run(MOVE, failing(Stage.REACHING, "place_in", Cause.NO_PATH, Cause.UNREACHABLE))
    assert (done, world.done) == (True, pantry.skills(f"place_on butter table, {MOVE}"))


def test_a_result_that_was_undone_is_redone_before_going_on(pantry, run):
    done, events, _ = run(THREE, upset=once_after("turn_on", pantry.facts("on butter table")))
    assert (done, attempts(events)) == (True, [0, 1, 2, 0, 1, 3, 4])
    assert SkillFailed(1, Stage.SURVEYING, Cause.UNDONE) in events


def test_redoing_a_result_opens_its_drawer_and_closes_it_again(pantry, run):
    moves = "open top, place_in butter top, close top"
    done, _, world = run(moves, upset=once_after("close", pantry.facts("on butter table")))
    assert (done, world.done) == (True, pantry.skills(f"{moves}, {moves}"))


def test_a_drawer_that_falls_shut_is_opened_again(pantry, run):
    done, _, world = run(
        "open top, place_in butter top, close top", upset=once_after("open", pantry.facts("close top"))
    )
    assert (done, world.done[-4:]) == (True, pantry.skills("open top, place_in butter top, close top"))
    check(world.done[-4:], pantry.state())


def test_a_skill_whose_effect_already_holds_is_skipped(run):
    done, events, _ = run(THREE, start="in butter inside, in box inside")
    assert (done, attempts(events)) == (True, [2])
    assert [event.position for event in events if isinstance(event, SkillSkipped)] == [0, 1, 3, 4]


def test_clearing_a_plate_is_not_skipped_though_its_load_is_over_the_table(pantry, run):
    moves = "place_on cup table, place_on bowl plate"
    done, events, world = run(moves, start="on cup plate")
    assert (done, failures(events), world.done) == (True, {}, pantry.skills(moves))


def test_what_the_plan_itself_takes_apart_is_not_redone(pantry, run):
    moves = "place_beside cup bowl, place_on bowl roof"
    done, events, world = run(moves)
    assert (done, failures(events), world.done) == (True, {}, pantry.skills(moves))


def test_a_skill_that_spends_its_attempts_is_replanned_from_what_was_achieved(pantry, run):
    goal = pantry.facts("turnon stove, on cup corner")
    stuck = {"fails": lambda _, skill: skill.picks and Cause.UNREACHABLE}
    assert not run(plan(goal, pantry.state()), **stuck)[0]
    replans = [lambda state, failed: plan(goal, state, failed=failed)] * 2
    done, events, world = run(plan(goal, pantry.state()), **stuck, replans=replans)
    assert (done, world.done) == (True, pantry.skills("turn_on stove, push cup corner"))
    assert [event.skills for event in events if isinstance(event, Replanned)] == [pantry.skills("push cup corner")]


def test_a_planner_that_finds_no_other_way_ends_the_episode(run):
    def refuse(state, failed):
        raise InvalidPlan("no other way.")

    done, events, _ = run(TURN, lambda *_: Cause.UNREACHABLE, replans=[refuse] * 3)
    assert (done, failures(events)) == (False, {0: BUDGET})


def test_naive_retry_stays_where_it_is_and_no_recovery_gives_up(run):
    done, events, _ = run(MOVE, failing(Stage.VERIFYING, "place_in", Cause.NOT_VERIFIED), recovery=Recovery.NAIVE)
    interactions = [
        event.position for event in events if getattr(event, "skill", None) and event.stage is Stage.INTERACTING
    ]
    assert (done, attempts(events), interactions) == (True, [0, 1], [0, 1, 1])
    done, events, _ = run(MOVE, failing(Stage.VERIFYING, "pick", Cause.NOT_VERIFIED), recovery=Recovery.NONE)
    assert (done, attempts(events)) == (False, [0])


def test_the_observed_state_says_what_is_in_and_on_what(pantry, run):
    facts = "on cup plate, in butter top, on box roof, open top, turnon stove"
    observed = State.observed(pantry.layout, run([], start=facts)[2].survey())
    assert set(pantry.facts(f"{facts}, on bowl table, close door")) <= set(observed.facts)
