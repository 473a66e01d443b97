"""The file beside a subagent's transcript, which says who the subagent is."""

import os
from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import read_object
from claudefs.errors import OnDamage
from claudefs.layout import sidecar_of
from claudefs.sessions.locating import own_folder
from claudefs.transcript.file import Transcript


class Sidecar(NamedTuple):
    """What the file beside a subagent's transcript says of it."""

    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def read_sidecar(agent: Transcript, on_damage: OnDamage) -> Sidecar:
    original = os.path.join(os.path.dirname(agent.path), agent.copy_of or agent.name)
    places = [original]
    if agent.main.homes and original.startswith(own := own_folder(agent)):
        places += [home + original.removeprefix(own) for home in agent.main.homes]
    stored = next(filter(None, (read_object(sidecar_of(each), on_damage) for each in places)), {})
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))
