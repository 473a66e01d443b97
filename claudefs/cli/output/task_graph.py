"""Task dependencies as a tree, as Mermaid, or as DOT. An arrow means "blocks"."""

from collections.abc import Iterator
from typing import NamedTuple

from claudefs.base.human import icon
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.console import Console
from claudefs.cli.output.tree import branches
from claudefs.cli.output.views.work import status_style
from claudefs.model.work import Task
from claudefs.teams.tasks.dependencies import Dependencies

Graphs = dict[str, Dependencies]  # by the name of the task list


class _Edge(NamedTuple):
    blocker: str
    task: str
    blocker_exists: bool


def faults(graph: Dependencies) -> list[str]:
    """Describe the graph's cycles and missing blockers, one a line."""
    found = [f"cycle: {cycle}" for cycle in graph.cycles()]
    found += [f"missing blocker: #{task} waits for #{blocker}" for task, blocker in graph.missing]
    return list(map(safe_line, found))


def as_tree(graphs: Graphs, console: Console) -> Iterator[str]:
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
            mark = console.paint(icon(task.status), status_style(task.status))
            text = console.paint(text, "dim" if name in drawn else "")
            yield f"{console.paint(prefix, 'dim')}{mark} {text}"


def as_mermaid(graphs: Graphs) -> Iterator[str]:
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


def as_dot(graphs: Graphs) -> Iterator[str]:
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
