from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.events import Backtracked, SkillFailed, SkillPassed, Stage, StageStarted
from orchestrator.machine import BUDGET, Orchestrator
from skills.failures import AttemptFailed, Cause
from skills.kinds import Kind, Skill

MOVE = [Skill(Kind.PICK, "can", None, ""), Skill(Kind.PLACE_IN, "can", "basket", "")]
TURN = [Skill(Kind.TURN_ON, "stove", None, "")]


class World:
    """Stages that fail when `fails(stage, skill)` gives a cause."""

    def __init__(self, fails):
        self.reach, self.interact, self.verify = (self._stage(stage, fails) for stage in Stage)

    @staticmethod
    def _stage(stage, fails):
        def run(skill):
            if cause := fails(stage, skill):
                raise AttemptFailed(cause)

        return run


def run(skills, fails):
    events = []
    return Orchestrator(skills, World(fails), [events.append]).run(), events


def once(stage, kind, cause):
    pending = [cause]
    return lambda at, skill: pending.pop() if pending and (at, skill.kind) == (stage, kind) else None


def attempts(events):
    return [event.position for event in events if isinstance(event, StageStarted) and event.stage is Stage.REACHING]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([MOVE, TURN]), min_size=1, max_size=8),
    st.lists(st.floats(0, 1), min_size=3, max_size=3),
    st.randoms(use_true_random=True),
)
def test_no_pattern_of_failures_exceeds_n_times_k(blocks, rates, random):
    skills, rate = [skill for block in blocks for skill in block], dict(zip(Stage, rates, strict=True))
    done, events = run(skills, lambda stage, _: random.random() < rate[stage] ** 3 and random.choice(list(Cause)))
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
        MOVE + TURN + MOVE, lambda stage, skill: stage is Stage.VERIFYING and skill.target and next(outcomes)
    )
    assert done
    assert attempts(events) == [0, 1, 2, 3, 4, 3, 4]
    assert Backtracked(4, 3) in events


def test_a_place_that_found_no_way_keeps_its_object_unless_it_dropped_it():
    assert attempts(run(MOVE, once(Stage.REACHING, Kind.PLACE_IN, Cause.NO_PATH))[1]) == [0, 1, 1]
    assert attempts(run(MOVE, once(Stage.REACHING, Kind.PLACE_IN, Cause.DROPPED))[1]) == [0, 1, 0, 1]
