"""agent-<id>.meta.json, which says who a subagent is."""

from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import read_object
from claudefs.errors import OnDamage
from claudefs.transcript.source import SUFFIX, Transcript


class Sidecar(NamedTuple):
    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def read_sidecar(agent: Transcript, on_damage: OnDamage) -> Sidecar:
    stored = read_object(agent.path.removesuffix(SUFFIX) + ".meta.json", on_damage) or {}
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))
