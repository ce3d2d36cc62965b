"""Telling one stack, or set of learners, from another."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple) or is_dataclass(value):
        for part in value if isinstance(value, tuple) else (getattr(value, one.name) for one in fields(value)):
            yield from _arrays(part)


def fingerprint_of(provenance: dict[str, Any], *fitted: Any) -> str:
    """A hash of how it was made, then one of every array in the records that were `fitted`."""
    contents = hashlib.sha256()
    for array in _arrays(fitted):
        contents.update(array.tobytes())
    return f"{hashlib.sha256(json.dumps(provenance).encode()).hexdigest()[:12]}-{contents.hexdigest()[:12]}"


def same_maker(one: str, other: str) -> bool:
    """Stacks and PDFs of SynthZ 0.1.0 know learners by the first part alone."""
    return bool(one and other) and (one.startswith(other) or other.startswith(one))
