"""The drawings of `sessions tree` and `tasks graph`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from claudefs.base import human
from claudefs.base.human import icon
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.agents import TASK_STYLES
from claudefs.cli.output.console import Console
from claudefs.model.sessions import TreeNode
from claudefs.model.work import Task
from claudefs.teams.tasks.dependencies import Dependencies

_Pairs = list[tuple[str, str]]
_Graphs = dict[str, Dependencies]  # by the name of the task list
_Node = TypeVar("_Node")
_DEEPEST = 90  # a tree's indent in characters; more would only push the text off the screen
_TURNS = ("prompt", "plan", "command", "compaction")
_NODE_STYLES = {
    "prompt": "",
    "plan": "",
    "command": "green",
    "compaction": "yellow",
    "subagent": "magenta",
}


def _branches(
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
            beside, below = ("├─ ", "│  ") if from_last else ("└─ ", "   ")
            stack.append((indent + beside, indent + below, child))


def session_tree(nodes: list[TreeNode], console: Console) -> Iterator[str]:
    """Draw one line for each node, which must come after its parent. A new day shows its date.

    Turns that follow each other stay on one level. Only what branches off them is indented.
    """
    below, rewound = _levels(nodes)
    last_day = ""
    for prefix, node in _branches(below[None], lambda node: below[node.id]):
        clock = ""
        if node.timestamp and node.kind in _NODE_STYLES:  # a session's own time is that of its end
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
        yield console.paint(prefix + clock, "dim") + console.paint(text, _node_style(node))


def _node_style(node: TreeNode) -> str:
    if node.kind in _NODE_STYLES:
        return _NODE_STYLES[node.kind] if node.active else "dim"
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


def task_graph(tasks: list[Task], drawing: str, console: Console) -> Iterator[str]:
    """Draw each list's dependencies as a `tree`, or in the language `dot` or `mermaid`."""
    graphs = {name: Dependencies(group) for name, group in groupby(tasks, lambda task: task.list)}
    if drawing == "tree":
        return _as_tree(graphs, console)
    return _as_dot(graphs) if drawing == "dot" else _as_mermaid(graphs)


def _faults(graph: Dependencies) -> list[str]:
    """Describe the graph's cycles and missing blockers, one a line."""
    found = [f"cycle: {cycle}" for cycle in graph.cycles()]
    found += [f"missing blocker: #{task} waits for #{blocker}" for task, blocker in graph.missing]
    return list(map(safe_line, found))


def _as_tree(graphs: _Graphs, console: Console) -> Iterator[str]:
    for number, (name, graph) in enumerate(graphs.items()):
        if number > 0:
            yield ""
        if len(graphs) > 1:
            yield console.paint(safe_line(name), "bold")
        yield from _tree(graph, console)
        yield from (console.paint(fault, "red") for fault in _faults(graph))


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
        for prefix, name in _branches([root], children):
            task = graph.tasks[name]
            text = safe_line(f"#{name} (see above)" if name in drawn else _label(task))
            if console.terminal:
                text = fit(text, max(console.width - width(prefix) - len("[ ] "), 20))
            mark = console.paint(icon(task.status), TASK_STYLES.get(task.status, ""))
            text = console.paint(text, "dim" if name in drawn else "")
            yield f"{console.paint(prefix, 'dim')}{mark} {text}"


def _as_mermaid(graphs: _Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return "".join(f"#{ord(c)};" if c in '"#<>&`%\\' else c for c in text)

    yield "flowchart TD"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges, missing = _parts(number, graph)
        yield f'  subgraph list{number}["{quoted(safe_line(name))}"]'
        yield from (f'    {node}["{quoted(label)}"]' for node, label in nodes)
        yield from (f"    {blocker} --> {task}" for blocker, task in edges)
        yield from (f"    {blocker} -.-> {task}" for blocker, task in missing)
        yield "  end"
        yield from (f"  %% {fault}" for fault in _faults(graph))


def _as_dot(graphs: _Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    yield "digraph tasks {\n  node [shape=box, style=rounded];"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges, missing = _parts(number, graph)
        yield f'  subgraph cluster_{number} {{\n    label="{quoted(safe_line(name))}";'
        yield from (f'    {node} [label="{quoted(label)}"];' for node, label in nodes)
        yield from (f"    {blocker} -> {task};" for blocker, task in edges)
        yield from (f"    {blocker} -> {task} [style=dashed];" for blocker, task in missing)
        yield "  }"
        yield from (f"  // {fault}." for fault in _faults(graph))
    yield "}"


def _parts(number: int, graph: Dependencies) -> tuple[_Pairs, _Pairs, _Pairs]:
    """List the nodes with their labels, the edges, and the edges from missing blockers.

    An edge leads from a blocker to the task that it blocks. Nodes get names that need no quoting.
    """
    labels = {name: f"{icon(task.status)} {_label(task)}" for name, task in graph.tasks.items()}
    labels |= {blocker: f"#{blocker} (missing)" for _, blocker in graph.missing}
    node = {name: f"t{number}_{place}" for place, name in enumerate(labels, 1)}
    nodes = [(node[name], safe_line(label)) for name, label in labels.items()]
    edges = [(node[name], node[task]) for name, blocked in graph.blocks.items() for task in blocked]
    return nodes, edges, [(node[blocker], node[task]) for task, blocker in graph.missing]


def _label(task: Task) -> str:
    return f"#{task.id} {task.subject}" + (f" ({task.owner})" if task.owner else "")
