"""A session's landmarks as a tree. A run of turns stays on one level; only side roads indent."""

from collections import defaultdict
from collections.abc import Iterator

from claudefs.model.details import TreeNode
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.printer import View
from claudefs.output.text import fit, safe_line, width
from claudefs.output.tree import branches

NODES = View(TreeNode, ("id", "parent", "kind", "timestamp", "active", "text"))
_TURNS = ("prompt", "command", "compaction")
_STYLES = {"prompt": "", "command": "green", "compaction": "yellow", "subagent": "magenta"}


def draw_tree(nodes: list[TreeNode], console: Console) -> Iterator[str]:
    below, rewound = _levels(nodes)
    for prefix, node in branches(below[None], lambda node: below[node.id]):
        clock = human.local(node.timestamp, "%H:%M ") if node.timestamp else ""
        if node.kind in _TURNS:
            text = f"(rewound) {node.text}" if node.id in rewound else node.text
        else:
            text = f"{node.kind} {human.short_id(node.id)}  {node.text}"
        text = safe_line(text).rstrip()
        if console.terminal:
            text = fit(text, max(console.width - width(prefix + clock), 20))
        style = _STYLES.get(node.kind, "bold" if node.active else "cyan")
        is_abandoned = node.kind in _STYLES and not node.active
        yield console.paint(prefix + clock, "dim") + console.paint(
            text, "dim" if is_abandoned else style
        )


def _levels(nodes: list[TreeNode]) -> tuple[dict[str | None, list[TreeNode]], set[str]]:
    """What is drawn under each node, and the turns at which abandoned branches begin."""
    by_id = {node.id: node for node in nodes}
    below: dict[str | None, list[TreeNode]] = defaultdict(list)
    level_of: dict[str, str | None] = {}
    rewound = set()
    for node in nodes:
        parent, level = by_id.get(node.parent or ""), node.parent
        if parent and node.kind in _TURNS:
            if parent.active and not node.active:
                rewound.add(node.id)
            elif parent.kind in _TURNS and parent.id not in rewound:
                level = level_of[parent.id]
        level_of[node.id] = level
        below[level].append(node)
    return below, rewound
