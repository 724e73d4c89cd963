"""The one reader of the YAML that people write. Keys come out in lower case, and each value's line is noted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError

from stella.errors import StellaError
from stella.faults import Lines, Place, marked

MAX_FILE_BYTES = 128 * 1024
MAX_DEPTH = 12
TOO_LARGE = f"It is over the limit of {MAX_FILE_BYTES // 1024} KiB"
TOO_DEEP = f"It is nested too deeply: the limit is {MAX_DEPTH} levels. Check its brackets."


def from_yaml(content: bytes | str, lines: Lines) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    with _parsing():
        root = yaml.compose(content)
    if root is None:
        return None
    size = 0
    for place, line, node in _walk(root, (), 1):  # before anything is built, which is when aliases multiply
        lines[place] = line
        size += 1 + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if size > MAX_FILE_BYTES:
            raise StellaError(f"{TOO_LARGE} once its aliases are written out. Use fewer.")
    with _parsing():
        return yaml.constructor.construct_document(root)


def _walk(node: Node, place: Place, line: int) -> Iterator[tuple[Place, int, Node]]:
    """Each key and value, as often as aliases repeat it."""
    if len(place) >= MAX_DEPTH:  # by way of aliases
        raise marked(StellaError(TOO_DEEP), line=line)
    yield place, line, node
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            yield from _walk(item, (*place, index), _line(item))
    elif isinstance(node, MappingNode):
        node.value = [(_as_name(key), value) for key, value in node.value]
        seen: dict[str, Node] = {}
        for key, value in node.value:
            if (first := seen.setdefault(key.value, key)) is not key:
                problem = f"{key.value[:64]!r} is a duplicate key of that on line {_line(first)}. Keep one."
                raise _about(key, problem)
            yield (*place, key.value), _line(key), key
            yield from _walk(value, (*place, key.value), _line(key))


def _as_name(key: Node) -> ScalarNode:
    if not isinstance(key, ScalarNode):
        raise _about(key, "A key cannot be in brackets. Write `name: value`.")
    if key.value.isdecimal():  # as `{x: 0,5}` has
        raise _about(key, f"{key.value[:64]} is not a key. Write decimals with a point, and names with a letter.")
    tag = key.tag if key.value == "<<" else "tag:yaml.org,2002:str"
    return ScalarNode(tag, key.value.lower(), key.start_mark, key.end_mark)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except MaxDepthExceededError as error:
        raise marked(StellaError(TOO_DEEP), line=error.problem_mark.line + 1) from None
    except Exception as error:  # besides its own errors, ruamel lets Python's through for odd tags and escapes
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", error)).split())[:200]
        remedy = "Fix the YAML: check its brackets, quotes and spaces" if mark else "Fix the YAML, and save it as UTF-8"
        raise marked(StellaError(f"{problem}. {remedy}."), line=mark and mark.line + 1) from None


def _line(node: Node) -> int:
    return node.start_mark.line + 1


def _about(node: Node, problem: str) -> ValueError:
    return marked(StellaError(problem), line=_line(node))
