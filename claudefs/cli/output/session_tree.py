"""A session's turns, subagents and forks as a tree.

Turns that follow each other stay on one level. Only what branches off them is indented.
"""

from collections import defaultdict
from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.tree import branches
from claudefs.model.sessions import TreeNode

NODES = View(TreeNode, ("id", "parent", "kind", "timestamp", "active", "text"))
_TURNS = ("prompt", "plan", "command", "compaction")
_STYLES = {
    "prompt": "",
    "plan": "",
    "command": "green",
    "compaction": "yellow",
    "subagent": "magenta",
}


def draw_tree(nodes: list[TreeNode], console: Console) -> Iterator[str]:
    """Draw one line for each node. Each must come after its parent. A new day shows its date."""
    below, rewound = _levels(nodes)
    last_day = ""
    for prefix, node in branches(below[None], lambda node: below[node.id]):
        clock = ""
        if node.timestamp and node.kind in _STYLES:  # a session's own time is that of its end
            day, minute = human.local(node.timestamp).split()
            clock = f"{minute} " if day == last_day else f"{day} {minute} "
            last_day = day
        if node.kind in _TURNS:
            text = f"plan: {node.text}" if node.kind == "plan" else node.text
            text = f"(rewound) {text}" if node.id in rewound else text
        else:
            text = f"{node.kind} {human.short_id(node.id)}  {node.text}"
        text = safe_line(text).rstrip()
        if console.terminal:
            text = fit(text, max(console.width - width(prefix + clock), 20))
        yield console.paint(prefix + clock, "dim") + console.paint(text, _style(node))


def _style(node: TreeNode) -> str:
    if node.kind in _STYLES:
        return _STYLES[node.kind] if node.active else "dim"
    return "bold" if node.active else "cyan"


def _levels(nodes: list[TreeNode]) -> tuple[dict[str | None, list[TreeNode]], set[str]]:
    """Return the nodes to draw under each id, and the ids of turns that begin a rewound branch."""
    by_id = {node.id: node for node in nodes}
    below: dict[str | None, list[TreeNode]] = defaultdict(list)
    level_of: dict[str, str | None] = {}
    rewound = set()
    for node in nodes:
        parent = by_id.get(node.parent or "")
        level = node.parent
        if parent and node.kind in _TURNS:
            if parent.active and not node.active:
                rewound.add(node.id)
            elif parent.kind in _TURNS and parent.id not in rewound:
                level = level_of[parent.id]
        level_of[node.id] = level
        below[level].append(node)
    return below, rewound
