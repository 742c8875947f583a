"""Follows each node's marks through a history, for a judge that keeps more about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from harness import Event

from .scenario import Marks, marks_of


@dataclass
class MarkedNode:
    marks: Marks


Kept = TypeVar("Kept", bound=MarkedNode)


def follow_marks(
    nodes: dict[str, Kept], event: Event, new: Callable[[Marks], Kept]
) -> Marks | None:
    """Brings the event's node up to date, and returns the marks that it had. None if it is gone."""
    if event.removes:
        del nodes[event.name]
        return None
    marks = marks_of(event.object)
    node = nodes.setdefault(event.name, new(marks))
    before, node.marks = node.marks, marks
    return before
