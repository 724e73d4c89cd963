"""BDDL's brackets and words, each with the line that it starts on."""

import re
from collections.abc import Iterable

from lilo.errors import InputError, choose
from stella.faults import at, marked
from stella.yaml_reading import MAX_DEPTH, TOO_DEEP


class Word(str):
    line: int


class Group(list["Word | Group"]):
    line: int


Expression = Word | Group


def nest(content: bytes) -> list[Expression]:
    """What follows `define`, in lower case but for the instruction."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("It is not UTF-8. Save it as that.") from None
    stack = [Group()]
    for line, row in enumerate(re.split(r"\r\n?|\n", text), 1):
        with at(line=line):
            for token in re.findall(r"[()]|[^\s()]+", row.partition(";")[0]):
                _push(token, line, stack)
    if len(stack) > 1:
        raise marked(InputError("Its brackets do not pair up: one is never closed. Fix them."), line=stack[-1].line)
    match stack[0]:
        case [["define", *sections]]:
            return sections
    fault = InputError("Its brackets do not pair up around one `(define ...)`. Fix them.")
    raise marked(fault, line=stack[0][-1].line if stack[0] else None)


def _push(token: str, line: int, stack: list[Group]) -> None:
    if token == ")":
        stack.pop()
        if not stack:
            raise InputError("Its brackets do not pair up: one too many is closed. Fix them.")
        return
    quoted = any(outer[:1] == [":language"] for outer in stack)
    expression: Expression = Group() if token == "(" else Word(token if quoted else token.lower())
    expression.line = line
    stack[-1].append(expression)
    if isinstance(expression, Group):
        stack.append(expression)
    if len(stack) - 1 > MAX_DEPTH:
        raise InputError(TOO_DEEP)


def show(expressions: Iterable[Expression]) -> str:
    return " ".join(each if isinstance(each, str) else f"({show(each)})" for each in expressions)


def misshapen(expression: Expression, remedy: str) -> ValueError:
    return marked(InputError(f"`{show([expression]):.80}` is not as LIBERO expects. {remedy}."), line=expression.line)


def entries(expressions: Iterable[Expression], what: str, keys: tuple[str, ...]) -> dict[str, Group]:
    """Each `(KEY ...)`, by its key."""
    found: dict[str, Group] = {}
    for expression in expressions:
        if isinstance(expression, Word) or not expression or not isinstance(key := expression[0], Word):
            raise misshapen(expression, f"Write each {what} as `(:KEY ...)`")
        with at(line=expression.line):
            if key in found:
                raise InputError(f"The {what} `({key} ...)` comes twice. Merge it with that on line {found[key].line}.")
            found[choose(what, key, keys)] = expression
    return found
