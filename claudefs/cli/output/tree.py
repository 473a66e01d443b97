"""Drawing a tree, without recursion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

_Node = TypeVar("_Node")
_DEEPEST = 90  # in characters; deeper levels would only push the text off the screen


def branches(
    roots: Iterable[_Node], children: Callable[[_Node], Sequence[_Node]]
) -> Iterator[tuple[str, _Node]]:
    """Yield each node, depth first, with the connecting lines to draw before it.

    `children` is called on a node only after that node has been yielded.
    """
    stack = [("", "", root) for root in reversed(list(roots))]
    while stack:
        prefix, indent, node = stack.pop()
        yield prefix, node
        indent = indent[-_DEEPEST:]
        for from_last, child in enumerate(reversed(children(node))):
            if from_last == 0:
                stack.append((f"{indent}└─ ", f"{indent}   ", child))
            else:
                stack.append((f"{indent}├─ ", f"{indent}│  ", child))
