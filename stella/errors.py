"""Errors that users can put right. Each message is one line that names the cause and the remedy."""

from pydantic import ValidationError


class StellaError(ValueError):
    """Bad input, a file that is not what it should be, or a service that did not answer properly."""


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}".removeprefix(": ").replace("Value error, ", "")
