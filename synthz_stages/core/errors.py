"""Errors that are the user's to fix: the command prints them without a traceback."""

import difflib
import importlib.util
from collections.abc import Iterable


class SynthZError(ValueError):
    """Bad input or a missing piece. The message says what was found, what was expected and what to do."""


def suggest(found: str, choices: Iterable[str], *, most: int = 20) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(found.lower(), by_lower_case, n=3, cutoff=0.7):
        return f"Did you mean {' or '.join(repr(by_lower_case[name]) for name in near)}?"
    names = list(by_lower_case.values())
    return f"Choose from: {', '.join(names[:most])}{', ...' if len(names) > most else '.'}"


def refuse_unknown(found: Iterable[str], known: Iterable[str], what: str) -> None:
    """Raise on the first name in `found` that is not in `known`."""
    known = list(known)
    for name in found:
        if name not in known:
            raise SynthZError(f"Unknown {what} {name!r}. {suggest(str(name), known)}")


def missing_extra(extra: str, purpose: str, cause: str) -> SynthZError:
    return SynthZError(
        f"{purpose} needs the '{extra}' extra, but {cause}. "
        f'Install SynthZ again with it: pip install ".[{extra}]" in a checkout, or "synthz-stages[{extra}] @ URL".'
    )


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise unless `modules` are installed, without paying for their import."""
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise missing_extra(extra, purpose, f"{', '.join(missing)} cannot be imported")


def require_training(purpose: str) -> None:
    require_extra("train", purpose, "tensorflow", "tensorflow_probability", "tf_keras")
