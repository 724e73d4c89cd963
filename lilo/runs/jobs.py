"""What a worker is asked to do. Each job imports only what its kind of policy needs."""

import gc
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from lilo.errors import InputError, one_line
from lilo.interrupts import TimeUp, time_limit
from lilo.options import Options
from lilo.records import Episode, Trajectory, Trial, Unscored
from lilo.runs.provenance import policy_hash, versions
from orchestrator.events import Listener
from robots.interface import SetupError
from robots.support import check_support
from skills.kinds import Skill
from skills.steering import JointPolicy

INTERRUPTED = "Stopped by Ctrl-C."


def check(options: Options, skills: Iterable[Skill]) -> tuple[str | None, dict[str, str]]:
    """Refuse a policy or a planner that cannot be used. Returns the policy's hash and the software's versions."""
    check_support()
    policy: Any = options.policy
    if options.whole_task:
        from lilo.episodes.whole_task import load_task_policy

        load_task_policy(policy)
    else:
        from lilo.episodes.ablations import ablated_policy
        from lilo.episodes.planners import load_planner
        from lilo.episodes.senses import check_sensing
        from lilo.policies.loading import check_policy, load_policy

        if not options.symbolic:
            load_planner(options)
        check_policy(policy, skills)
        check_sensing(options.sensing)
        if isinstance(load_policy(policy)[1], JointPolicy) and not options.setup:
            raise InputError("This policy commands joints, and LIBERO's Panda takes only poses. Add --robot FILE.")
        ablated_policy(options.ablate, *load_policy(policy), options.seed)
    return policy_hash(policy), versions()


def play(
    trial: Trial, listeners: Sequence[Listener] = (), should_stop: Callable[[], bool] = lambda: False
) -> tuple[Episode, Trajectory]:
    """If `should_stop` turns true, the episode ends after that step with what it has achieved."""
    policy: Any = trial.options.policy
    if trial.options.whole_task:
        from lilo.episodes.whole_task import load_task_policy, play_whole

        return play_whole(trial, load_task_policy(policy), listeners, should_stop)
    from lilo.episodes import episode
    from lilo.episodes.planning import planned
    from lilo.policies.loading import load_policy

    return episode.play(trial if trial.planning else planned(trial), *load_policy(policy), listeners, should_stop)


def _score_on_rig(trial: Trial) -> tuple[Episode | Unscored, Trajectory]:
    """An episode that was cut short keeps its trajectory, and is run again on resuming."""
    from lilo.policies.loading import load_policy
    from lilo.rigs import episode as rig_episode

    policy: Any = trial.options.policy
    episode, trajectory = rig_episode.play(trial, *load_policy(policy))
    cause = INTERRUPTED if episode.interrupted else episode.stopped
    return Unscored(**dict(trial.label), error=cause) if cause else episode, trajectory


def score(
    trial: Trial, timeout: float, expected: dict[str, str], expendable: bool
) -> tuple[Episode | Unscored, Trajectory | None]:
    """An episode, or the error that ended it. Only a machine that cannot run any episode raises."""
    if others := [name for name in expected if versions()[name] != expected[name]]:
        raise SetupError(f"The workers have different versions of {', '.join(others)}. Install the same on each node.")
    try:
        with time_limit(timeout, expendable):
            return _score_on_rig(trial) if trial.options.setup else play(trial)
    except SetupError:
        raise
    except (Exception, SystemExit, TimeUp) as error:
        return Unscored(**dict(trial.label), error=one_line(error), traceback=traceback.format_exc()[-4000:]), None
    finally:  # an episode's cycles hold megabytes, and the command seldom collects
        gc.collect(2 if trial.options.setup else 1)  # a rig's have been frozen, which makes them old
