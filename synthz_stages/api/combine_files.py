"""Opening a stored stack, set of learners or stacker of classes."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from ..combination import classes, learners, stack
from ..combination.stack import Stack
from ..core.archive import archive_format
from ..core.errors import SynthZError
from ..core.files import PathLike

_READERS: dict[str | None, Callable[[PathLike], Any]] = {
    stack.FORMAT: Stack.load,
    learners.FORMAT: learners.Learners.load,
    classes.FORMAT: classes.ClassStacker.load,
}
FORMATS = tuple(_READERS)
_USES = {
    stack.FORMAT: "a stack of other codes' PDFs: use `synthz combine apply`",
    learners.FORMAT: "base learners, which take photometry: use `synthz combine estimate`",
}

Stored = TypeVar("Stored", Stack, learners.Learners)


def describe_combination(path: PathLike) -> dict[str, Any]:
    """What a file in one of FORMATS holds, and how it was made."""
    found = archive_format(path)
    record = _READERS.get(found, Stack.load)(path)
    named = {} if found == classes.FORMAT else {"fingerprint": record.fingerprint}
    return {"format": found or stack.FORMAT, **named, **record.provenance}


def load_combination(source: Any, kind: type[Stored], format: str) -> Stored:
    if isinstance(source, kind):
        return source
    if not isinstance(source, str | os.PathLike):
        raise SynthZError(f"Expected a {kind.__name__} object or the path of one; got {type(source).__name__}.")
    if (found := archive_format(source)) != format and found in _USES:
        raise SynthZError(f"{source} holds {_USES[found]}.")
    return kind.load(source)
