"""A document's title, and the facts under it."""

from claudefs.export.cleaning import Cleaner
from claudefs.export.parts import Header
from claudefs.output import human
from claudefs.root import Root
from claudefs.store.sessions import summary_of, title_of
from claudefs.store.threads import Branch
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.summary import Summary


def header_of(root: Root, branch: Branch, clean: Cleaner) -> Header:
    file = branch.file
    summary = summary_of(root, file) or Summary()
    source, title = title_of(branch.agent_id or file.session_id, summary)
    if source in ("prompt", "command"):
        # A listing's copy is cut short, perhaps within a secret, and may have been rewound.
        openings = branch.readings(EventFilter(kinds=[source]))
        title = next((reading.events[0].text for _, reading in openings), file.session_id)
    facts = {
        "Project": file.project,
        "Branch": summary.branch,
        "Started": summary.created and human.local(summary.created, "%Y-%m-%d %H:%M %Z"),
        "Session": file.session_id,
        "Subagent": branch.agent_id,
    }
    return Header(clean.label(title), {k: clean.label(v) for k, v in facts.items() if v})
