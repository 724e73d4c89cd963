"""Print the orchestrator's state machine in Mermaid, for docs/architecture.md."""

from collections import defaultdict
from typing import Any

from orchestrator.events import Stage
from orchestrator.machine import Orchestrator


def label(trigger: str, transition: Any) -> str:
    tests = [f"{'if' if each.target else 'unless'} {each.func}" for each in transition.conditions]
    return " ".join(" ".join([trigger, *tests]).replace("_", " ").split())


def diagram() -> str:
    """Only a stage fires a trigger, so the final states have no arrows to another."""
    idle: Any = None
    machine, arrows = Orchestrator(idle, idle)._machine, defaultdict(list)
    for trigger in machine.events:
        for stage in Stage:
            for transition in machine.get_transitions(trigger, str(stage)):
                arrows[transition.source, transition.dest].append(label(trigger, transition))
    lines = [f"[*] --> {machine.initial}"]
    lines += [f"{source} --> {target}: {'<br>'.join(labels)}" for (source, target), labels in arrows.items()]
    lines += [f"{state} --> [*]" for state in machine.states if state not in set(Stage)]
    return "\n    ".join(["stateDiagram-v2", *lines])


if __name__ == "__main__":
    print(diagram())
