"""Drawing a tree, without recursion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

_Node = TypeVar("_Node")
_DEEPEST = 90  # in characters; deeper levels would only push the text off the screen


def branches(
    roots: Iterable[_Node], children: Callable[[_Node], Sequence[_Node]]
) -> Iterator[tuple[str, _Node]]:
    """Each node, depth first, with the lines to draw before it.

    `children` is asked only after its node was yielded.
    """
    stack = [("", "", root) for root in reversed(list(roots))]
    while stack:
        prefix, indent, node = stack.pop()
        yield prefix, node
        indent = indent[-_DEEPEST:]
        for place, child in enumerate(reversed(children(node))):
            stack.append(
                (f"{indent}├─ ", f"{indent}│  ", child)
                if place
                else (f"{indent}└─ ", f"{indent}   ", child)
            )
