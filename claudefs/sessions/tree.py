"""The landmarks of a session, as `sessions tree` draws them."""

from claudefs.model.details import TreeNode
from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import distinct_sessions, read_sidecar, surroundings
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import title_of
from claudefs.sessions.resolve import find_session, rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.subagents import AgentThread, read_agent_threads
from claudefs.transcript.summary import Summary, id_hash


def session_tree(root: Root, session: str | None, project: ProjectName = None) -> list[TreeNode]:
    """Nodes, each after its parent."""
    file = rereadable(find_session(root, session, project))
    top, name = read_agent_threads(root, file), file.session_id
    with Scanner(root) as scanner:
        lineage = Lineage(scanner, distinct_sessions(surroundings(quietly(root), file)))

    def session_node(other: str, parent: str | None, kind: str) -> TreeNode:
        facts = lineage.facts.get(other, Summary())
        title, time = title_of(other, facts)[1], facts.modified
        return TreeNode(
            id=other,
            parent=parent,
            kind=kind,
            session_id=other,
            timestamp=time,
            text=title,
            active=other == name,
        )

    origin = lineage.origin(name)
    nodes = [session_node(origin.earlier, None, "session")] if origin else []
    nodes.append(
        session_node(name, origin.earlier if origin else None, origin.kind if origin else "session")
    )
    anchors = _add_landmarks(top, name, nodes)
    _add_subagents(root, top, anchors, nodes)
    for link in lineage.offshoots(name):
        known = lineage.knows(link.later)
        shared = [
            n
            for n, node in enumerate(top.thread.nodes)
            if node.uuid and id_hash(node.uuid) in known
        ]
        nodes.append(session_node(link.later, anchors[shared[-1]] if shared else name, link.kind))
    return nodes


def _add_landmarks(top: AgentThread, session_id: str, nodes: list[TreeNode]) -> list[str]:
    """Return, for each record, the id of the nearest landmark at or above it."""
    anchors: list[str] = []
    kinds = {session_id: "session"}
    for number, node in enumerate(top.thread.nodes):
        anchor = session_id if node.parent is None else anchors[node.parent]
        # A compaction is two records: its boundary, and the summary.
        if node.landmark and not node.landmark[0] == kinds[anchor] == "compaction":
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
        (c, anchors[c.node] if anchors else session_id, top.thread.is_active(c.node))
        for c in top.children
    ]
    for branch, parent, active in pending:
        name, spawn = branch.agent_id or branch.file.name, branch.spawn
        text = spawn.description if spawn else read_sidecar(branch.file, root.on_damage).description
        began = (
            top.thread.nodes[branch.node].timestamp
            if branch.file.inline_agent
            else branch.file.head.first_dated
        )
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
        pending += [(c, name, active and branch.thread.is_active(c.node)) for c in branch.children]
