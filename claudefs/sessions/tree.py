"""The landmarks of a session, as `sessions tree` draws them."""

from dataclasses import replace

from claudefs.base.root import Root, RootOrPath, as_roots, quietly
from claudefs.index.index import Index
from claudefs.model.arguments import SessionNames
from claudefs.model.sessions import TreeNode
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.resolve import find_all_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import surroundings
from claudefs.sessions.subagents import AgentThread, read_agent_threads
from claudefs.sessions.titles import Titles
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import id_hash
from claudefs.transcript.summary import Summary


def session_tree(
    root: RootOrPath, session: SessionNames | None = None, *, project: ProjectName = None
) -> list[TreeNode]:
    """The prompts, compactions, subagents and related sessions of one session or of several.

    Each node comes once, and after its parent.
    """
    root, files = find_all_rereadable(as_roots(root), session, project)
    nodes: dict[str, TreeNode] = {}
    for file in files:
        for node in _tree_of(root, file):
            # A session that was named may already be there, as one that is related to another.
            if node.id not in nodes or node.id == file.session_id:
                nodes[node.id] = replace(node, parent=nodes.get(node.id, node).parent)
    return list(nodes.values())


def _tree_of(root: Root, file: Transcript) -> list[TreeNode]:
    top, name = read_agent_threads(root, file), file.session_id
    with Index(root) as index:
        mains = [each.main for each in surroundings(quietly(root), file) if not each.main.agent_id]
        lineage = Lineage(index, mains)
        origin, offshoots = lineage.origin(name), lineage.offshoots(name)
        shown = [name, origin.earlier if origin else "", *(link.later for link in offshoots)]
        titles = Titles(index).of(
            {lineage.files[n]: lineage.summaries[n] for n in shown if n in lineage.files}
        )

    def session_node(other: str, parent: str | None, kind: str) -> TreeNode:
        known = lineage.files.get(other)
        summary = lineage.summaries.get(other) or Summary()
        return TreeNode(
            id=other,
            parent=parent,
            kind=kind,
            session_id=other,
            timestamp=summary.modified,
            text=(titles[known] if known else summary.title(other)).text,
            active=other == name,
        )

    if origin:
        nodes = [session_node(origin.earlier, None, "session")]
        nodes.append(session_node(name, origin.earlier, origin.kind))
    else:
        nodes = [session_node(name, None, "session")]
    anchors = _add_landmarks(top, name, nodes)
    _add_subagents(root, top, anchors, nodes)
    uuids = [node.uuid for node in top.thread.nodes] if offshoots else []
    numbers = {id_hash(uuid): number for number, uuid in enumerate(uuids) if uuid}
    for link in offshoots:
        shared = [numbers[uuid] for uuid in lineage.knows(link.later) if uuid in numbers]
        nodes.append(session_node(link.later, anchors[max(shared)] if shared else name, link.kind))
    return nodes


def _add_landmarks(top: AgentThread, session_id: str, nodes: list[TreeNode]) -> list[str]:
    """Add a node for each landmark. Return, for each record, the nearest one at or above it."""
    anchors: list[str] = []
    kinds = {session_id: "session"}
    for number, node in enumerate(top.thread.nodes):
        anchor = session_id if node.parent is None else anchors[node.parent]
        # A compaction is two records: its boundary, and the summary.
        is_in_compaction = kinds[anchor] == "compaction"
        if node.landmark and not (is_in_compaction and node.landmark[0] == "compaction"):
            parent, (kind, text) = anchor, node.landmark
            anchor = node.uuid if node.uuid and node.uuid not in kinds else f"{session_id}:{number}"
            kinds[anchor] = kind
            nodes.append(
                TreeNode(
                    id=anchor,
                    parent=parent,
                    kind=kind,
                    session_id=session_id,
                    timestamp=node.timestamp,
                    text=text,
                    active=node.active,
                )
            )
        anchors.append(anchor)
    return anchors


def _add_subagents(root: Root, top: AgentThread, anchors: list[str], nodes: list[TreeNode]) -> None:
    session_id = top.file.session_id
    pending = [
        (child, anchors[child.node] if anchors else session_id, top.thread.is_active(child.node))
        for child in top.children
    ]
    for agent, parent, active in pending:
        name, spawn = agent.file.subagent or agent.file.name, agent.spawn
        text = spawn.description if spawn else agent.file.sidecar(root.on_damage).description
        if agent.file.inline_agent:
            began = top.thread.nodes[agent.node].timestamp
        else:
            began = agent.file.opening.first_dated
        nodes.append(
            TreeNode(
                id=name,
                parent=parent,
                kind="subagent",
                session_id=session_id,
                timestamp=began,
                text=text or "",
                active=active,
            )
        )
        pending += [(c, name, active and agent.thread.is_active(c.node)) for c in agent.children]
