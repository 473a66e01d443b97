"""What a file held at each moment at which a session touched it, and how certain that is."""

from dataclasses import dataclass

from claudefs.model.files import VersionSource
from claudefs.recovery.content import BOM, Content
from claudefs.transcript.touches import Touch

UNKNOWN_FORM = "its line endings and encoding were not recorded"
IRREGULAR_FORM = "the client may have changed its line endings or encoding"
UNSEEN_CHANGE = "the file may have had a change that no record shows"
FROM_A_PATCH = "it was rebuilt from a patch, which shows leading tabs as spaces"
MANGLED = "older clients replaced the bytes that are not UTF-8"
PUT_BACK = "the client only noted that the file matched an earlier backup again"
CONTRADICTED = "the transcript contradicts this backup, which may have been cut short"
DAMAGED = "its record is damaged"
LOST = "no backup or record holds the whole file as it was then"


@dataclass(slots=True, eq=False)
class State:
    """A file at one moment. Without `content` it was absent, or else that state is lost."""

    touch: Touch
    source: VersionSource
    content: Content | None = None
    is_absent: bool = False
    text_doubt: str | None = None
    form_doubt: str | None = None

    @property
    def is_lost(self) -> bool:
        return self.content is None and not self.is_absent

    @property
    def doubt(self) -> str | None:
        return LOST if self.is_lost else self.text_doubt or self.form_doubt

    @property
    def is_before_change(self) -> bool:
        return self.source == "original"


@dataclass(slots=True)
class Version:
    """Consecutive states with the same content. `best` is the most certain of them."""

    states: list[State]
    best: State

    @property
    def content(self) -> Content:
        content = self.best.content
        assert content
        return content


def versions_of(states: list[State]) -> list[Version]:
    """Group the states that have content, the oldest first."""
    versions: list[Version] = []
    current: Version | None = None
    for state in states:
        if state.content is None:
            current = None
        elif current and _continues(current, state, state.content):
            current.states.append(state)
            current.best = min(current.best, state, key=uncertainty)
        else:
            current = Version([state], state)
            versions.append(current)
    return versions


def uncertainty(state: State) -> tuple[bool, bool]:
    """A key that sorts the states that are known best first."""
    return bool(state.doubt), bool(state.text_doubt)


def _continues(version: Version, state: State, content: Content) -> bool:
    if content is version.content:
        return True
    if version.best.doubt or state.doubt:  # a read leaves out the byte order mark
        return version.content.text.removeprefix(BOM) == content.text.removeprefix(BOM)
    return version.content.data == content.data
