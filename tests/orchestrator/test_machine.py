from collections import Counter
from dataclasses import replace
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.events import Backtracked, SkillFailed, SkillPassed, SkillSkipped, Stage, StageStarted
from orchestrator.machine import BUDGET, Orchestrator, Recovery
from skills.failures import AttemptFailed, Cause
from skills.kinds import Kind, Skill

MOVE, OTHER_MOVE = ([Skill(Kind.PICK, name, None, ""), Skill(Kind.PLACE_IN, name, "basket", "")] for name in "ab")
TURN = [Skill(Kind.TURN_ON, "stove", None, "")]


class World:
    """Stages that fail when `fails(stage, skill)` gives a cause; a result is lost when `undoes(skill)` is true."""

    def __init__(self, fails, undoes, holding):
        self._fails, self._undoes, self.holding = fails, undoes, set(holding)

    def _stage(self, stage, skill):
        if cause := self._fails(stage, skill):
            raise AttemptFailed(cause)

    def reach(self, skill):
        self._stage(Stage.REACHING, skill)

    def interact(self, skill):
        self._stage(Stage.INTERACTING, skill)

    def verify(self, skill):
        self._stage(Stage.VERIFYING, skill)
        self.holding = {each for each in {*self.holding, skill} if not self._undoes(each)}

    def achieved(self, skills):
        return [skill in self.holding for skill in skills]


def run(skills, fails=lambda *_: None, undoes=lambda _: False, holding=(), recovery=Recovery.FULL):
    events, world = [], World(fails, undoes, holding)
    done = Orchestrator(skills, world, [events.append], recovery).run()
    if done and recovery is Recovery.FULL:
        assert {skill for skill in skills if skill.kind is not Kind.PICK} <= world.holding
    return done, events


def once(stage, kind, cause):
    pending = [cause]
    return lambda at, skill: pending.pop() if pending and (at, skill.kind) == (stage, kind) else None


def attempts(events):
    return [event.position for event in events if isinstance(event, StageStarted) and event.stage is Stage.REACHING]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([MOVE, TURN]), min_size=1, max_size=8),
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from([Recovery.FULL, Recovery.NAIVE]),
    st.integers(),
)
def test_no_pattern_of_failures_exceeds_n_times_k(blocks, rates, recovery, seed):
    skills = [replace(skill, subject=str(index)) for index, block in enumerate(blocks) for skill in block]
    rate, random = dict(zip(Stage, rates, strict=True)), Random(seed)
    done, events = run(
        skills,
        lambda stage, _: random.random() < rate[stage] ** 3 and random.choice(list(Cause)),
        lambda _: random.random() < rate[Stage.SURVEYING] ** 3,
        recovery=recovery,
    )
    failures = Counter(event.position for event in events if isinstance(event, SkillFailed))
    assert failures.total() <= len(skills) * BUDGET
    assert max(failures.values(), default=0) <= BUDGET
    assert done == (BUDGET not in failures.values())
    if done:
        assert {event.position for event in events if isinstance(event, SkillPassed)} == set(range(len(skills)))


def test_a_successful_pick_resets_no_counter():
    """Each pick fails nine times before it works, and the place never does: fresh budgets would allow 100."""
    picks = iter(range(1, 1000))

    def fails(stage, skill):
        return stage is Stage.VERIFYING and (skill.target or next(picks) % 10) and Cause.NOT_VERIFIED

    done, events = run(MOVE, fails)
    assert not done
    assert Counter(event.position for event in events if isinstance(event, SkillFailed)) == {0: 10, 1: 1}


def test_a_failed_pick_or_articulation_goes_back_through_reaching():
    assert attempts(run(TURN + MOVE, once(Stage.VERIFYING, Kind.TURN_ON, Cause.NOT_VERIFIED))[1]) == [0, 0, 1, 2]
    assert attempts(run(TURN + MOVE, once(Stage.VERIFYING, Kind.PICK, Cause.NOT_VERIFIED))[1]) == [0, 1, 1, 2]


def test_a_failed_place_backtracks_to_the_latest_pick():
    outcomes = iter([None, Cause.NOT_VERIFIED, None])
    done, events = run(
        MOVE + TURN + OTHER_MOVE, lambda stage, skill: stage is Stage.VERIFYING and skill.target and next(outcomes)
    )
    assert done
    assert attempts(events) == [0, 1, 2, 3, 4, 3, 4]
    assert Backtracked(4, 3) in events


def test_a_place_that_found_no_way_keeps_its_object_unless_it_dropped_it():
    assert attempts(run(MOVE, once(Stage.REACHING, Kind.PLACE_IN, Cause.NO_PATH))[1]) == [0, 1, 1]
    assert attempts(run(MOVE, once(Stage.REACHING, Kind.PLACE_IN, Cause.DROPPED))[1]) == [0, 1, 0, 1]


def test_a_result_that_was_undone_is_redone_before_going_on():
    checks = iter([False, True])  # the first move's result survives its own verification, but not the next
    done, events = run(MOVE + TURN + OTHER_MOVE, undoes=lambda skill: skill == MOVE[1] and next(checks, False))
    assert done
    assert attempts(events) == [0, 1, 2, 0, 1, 3, 4]
    assert SkillFailed(1, Stage.SURVEYING, Cause.UNDONE) in events


def test_a_skill_whose_effect_already_holds_is_skipped():
    done, events = run(MOVE + TURN + OTHER_MOVE, holding=[MOVE[1], OTHER_MOVE[1]])
    assert (done, attempts(events)) == (True, [2])
    assert [event.position for event in events if isinstance(event, SkillSkipped)] == [0, 1, 3, 4]


def test_naive_retry_stays_where_it_is_and_no_recovery_gives_up():
    done, events = run(MOVE, once(Stage.VERIFYING, Kind.PLACE_IN, Cause.NOT_VERIFIED), recovery=Recovery.NAIVE)
    assert (done, attempts(events), events.count(StageStarted(1, Stage.INTERACTING))) == (True, [0, 1], 2)
    done, events = run(MOVE, once(Stage.VERIFYING, Kind.PICK, Cause.NOT_VERIFIED), recovery=Recovery.NONE)
    assert (done, attempts(events)) == (False, [0])
