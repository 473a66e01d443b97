"""Trees: a session's turns, subagents and forks, and the dependencies of tasks.

Turns that follow each other stay on one level. Only what branches off them is indented.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from claudefs.base import human
from claudefs.base.human import icon
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.console import Console
from claudefs.cli.output.phrases import task_style
from claudefs.model.sessions import TreeNode
from claudefs.model.work import Task
from claudefs.teams.tasks.dependencies import Dependencies

_Node = TypeVar("_Node")
_DEEPEST = 90  # in characters; deeper levels would only push the text off the screen
_TURNS = ("prompt", "plan", "command", "compaction")
_STYLES = {
    "prompt": "",
    "plan": "",
    "command": "green",
    "compaction": "yellow",
    "subagent": "magenta",
}
Graphs = dict[str, Dependencies]  # by the name of the task list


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


class _Edge(NamedTuple):
    blocker: str
    task: str
    blocker_exists: bool


def faults(graph: Dependencies) -> list[str]:
    """Describe the graph's cycles and missing blockers, one a line."""
    found = [f"cycle: {cycle}" for cycle in graph.cycles()]
    found += [f"missing blocker: #{task} waits for #{blocker}" for task, blocker in graph.missing]
    return list(map(safe_line, found))


def tasks_as_tree(graphs: Graphs, console: Console) -> Iterator[str]:
    for number, (name, graph) in enumerate(graphs.items()):
        if number > 0:
            yield ""
        if len(graphs) > 1:
            yield console.paint(safe_line(name), "bold")
        yield from _tree(graph, console)
        yield from (console.paint(fault, "red") for fault in faults(graph))


def _tree(graph: Dependencies, console: Console) -> Iterator[str]:
    drawn: set[str] = set()

    def children(name: str) -> list[str]:
        is_new = name not in drawn
        drawn.add(name)
        return graph.blocks[name] if is_new else []

    # Tasks on a cycle have no root above them, so every task gets its chance to be one.
    for root in sorted(graph.tasks, key=lambda name: bool(graph.blockers[name])):
        if root in drawn:
            continue
        for prefix, name in branches([root], children):
            task = graph.tasks[name]
            text = safe_line(f"#{name} (see above)" if name in drawn else _label(task))
            if console.terminal:
                text = fit(text, max(console.width - width(prefix) - len("[ ] "), 20))
            mark = console.paint(icon(task.status), task_style(task.status))
            text = console.paint(text, "dim" if name in drawn else "")
            yield f"{console.paint(prefix, 'dim')}{mark} {text}"


def tasks_as_mermaid(graphs: Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return "".join(f"#{ord(c)};" if c in '"#<>&`%\\' else c for c in text)

    yield "flowchart TD"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges = _parts(number, graph)
        yield f'  subgraph list{number}["{quoted(safe_line(name))}"]'
        yield from (f'    {node}["{quoted(label)}"]' for node, label in nodes)
        for edge in edges:
            arrow = "-->" if edge.blocker_exists else "-.->"
            yield f"    {edge.blocker} {arrow} {edge.task}"
        yield "  end"
        yield from (f"  %% {fault}" for fault in faults(graph))


def tasks_as_dot(graphs: Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    yield "digraph tasks {\n  node [shape=box, style=rounded];"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges = _parts(number, graph)
        yield f'  subgraph cluster_{number} {{\n    label="{quoted(safe_line(name))}";'
        yield from (f'    {node} [label="{quoted(label)}"];' for node, label in nodes)
        for edge in edges:
            attributes = "" if edge.blocker_exists else " [style=dashed]"
            yield f"    {edge.blocker} -> {edge.task}{attributes};"
        yield "  }"
        yield from (f"  // {fault}." for fault in faults(graph))
    yield "}"


def _parts(number: int, graph: Dependencies) -> tuple[list[tuple[str, str]], list[_Edge]]:
    """List the nodes with their labels, and the edges, under names that need no quoting."""
    labels = {name: f"{icon(task.status)} {_label(task)}" for name, task in graph.tasks.items()}
    labels |= {blocker: f"#{blocker} (missing)" for _, blocker in graph.missing}
    node = {name: f"t{number}_{place}" for place, name in enumerate(labels, 1)}
    edges = [
        _Edge(node[blocker], node[task], blocker_exists=True)
        for blocker, blocked in graph.blocks.items()
        for task in blocked
    ]
    edges += [
        _Edge(node[blocker], node[task], blocker_exists=False) for task, blocker in graph.missing
    ]
    return [(node[name], safe_line(label)) for name, label in labels.items()], edges


def _label(task: Task) -> str:
    return f"#{task.id} {task.subject}" + (f" ({task.owner})" if task.owner else "")
