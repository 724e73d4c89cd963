"""Users' own code, named as "module:object"."""

import importlib
import inspect
import re
import sys
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from lilo.errors import InputError, unknown
from skills.builtin import KINDS, Kinds
from skills.kinds import SkillKind

MAX_IMAGE_SIZE = 640


def is_reference(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(map(str.isidentifier, [*module.split("."), attribute]))


def import_object(name: str) -> Any:
    """The object that "module:object" names or, if that is a class, an instance of it."""
    if not is_reference(name) or ".py:" in name:
        raise InputError(f"{name!r} does not name a Python object. Write module:object, without the file's `.py`.")
    module, _, attribute = name.partition(":")
    if "" not in sys.path:
        sys.path.append("")  # the user's own file, in the working folder
    try:
        members = vars(importlib.import_module(module))
    except ImportError as error:
        raise InputError(f"Cannot import the module {module!r}: {error}. Run from its folder.") from None
    if attribute not in members:
        raise unknown(f"object in {module}", attribute, [key for key in members if not key.startswith("_")])
    found = members[attribute]
    if isinstance(found, type) and issubclass(found, SkillKind):
        raise InputError(f"{name} is a class. Name an instance, such as `{attribute}('verb', 'predicate')`.")
    if not isinstance(found, type):
        return found
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name} is a class that needs arguments ({error}). Name an instance of it.") from None
    return found()


def check_actor(policy: Any) -> Any:
    size = getattr(policy, "image_size", None)
    fits = isinstance(size, Integral) and 0 <= int(size) <= MAX_IMAGE_SIZE
    if not (fits and callable(getattr(policy, "act", None))):
        raise InputError(f"A policy needs a method `act(observation)` and an `image_size` from 0 to {MAX_IMAGE_SIZE}.")
    return policy


def load_kinds(own: Iterable[str | SkillKind]) -> Kinds:
    """The built-in kinds of skill, and the user's `own`."""
    kinds = dict(KINDS)
    for given in [own] if isinstance(own, str | SkillKind) else own:
        kind = import_object(given) if isinstance(given, str) else given
        if not isinstance(kind, SkillKind) or type(kind).achieved is SkillKind.achieved:
            raise InputError(f"{given} is not a kind of skill. Subclass `lilo.SkillKind`, and give it `achieved`.")
        if kind.name in kinds or not re.fullmatch(r"[a-z_]+ [a-z_]+", f"{kind.name} {kind.predicate}"):
            raise InputError(f"{given} needs a new name and a predicate, each of lower-case letters and '_'.")
        kinds[kind.name] = kind
    return kinds
