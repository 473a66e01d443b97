"""Replaying a file's accesses, to work out what it held at each and how certain that is.

A state's text is certain if a backup or a record holds it, or if an edit was made to a certain
text. Its form is certain only at a backup or a write, and in an edit of the file that was just
backed up: at any other time, a command or a person may have changed its line endings.
"""

from dataclasses import dataclass, replace

from msgspec import structs

from claudefs.base.errors import OnDamage
from claudefs.model.files import VersionSource
from claudefs.recovery.content import BOM, LOST, Content, Form, is_storable, read_backup
from claudefs.transcript import edits
from claudefs.transcript.edits import with_lf
from claudefs.transcript.file_access import FileAccess

UNKNOWN_FORM = "its line endings and encoding were not recorded"
IRREGULAR_FORM = "the client may have changed its line endings or encoding"
UNSEEN_CHANGE = "the file may have had a change that no record shows"
FROM_A_PATCH = "it was rebuilt from a patch, which shows leading tabs as spaces"
FROM_GIT = "it comes from a diff by git, which may have changed its line endings or encoding"
MANGLED = "older clients replaced the bytes that are not UTF-8"
PUT_BACK = "the client only noted that the file matched an earlier backup again"
CONTRADICTED = "the transcript contradicts this backup, which may have been cut short"
DAMAGED = "its record is damaged"
_WRITES_AS_GIVEN_FROM = (2, 1, 77)  # before, Write took the file's or its neighbours' line endings
_REPLACEMENT = "\ufffd".encode()


@dataclass(slots=True, eq=False)
class State:
    """A file at one moment. Without `content` it was absent, or else that state is lost."""

    access: FileAccess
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


def replay(accesses: list[FileAccess], on_damage: OnDamage) -> list[State]:
    """The states of one file in order. A change gives two: the one before it, and its result."""
    states: list[State] = []
    for access, backup in _in_true_order(accesses, on_damage):
        last = states[-1] if states else State(access, "read")
        if access.is_relisted and (backup or access.is_absence):
            states += _put_back(access, backup, last)
        elif access.is_absence:
            states.append(State(access, "backup", is_absent=True))
        elif backup:
            doubt = MANGLED if access.is_old_backup and _REPLACEMENT in backup.data else None
            states.append(State(access, "backup", backup, text_doubt=doubt))
        elif access.kind == "read":
            states.append(_seen(access, "read", access.text or "", last))
        elif access.is_change:
            states += _changed(access, last)
        elif last.is_absent:  # an excerpt, or a backup that is gone, still shows that it is back
            states.append(State(access, "read"))
    _doubt_cut_backups(states)
    _fill_backwards(states)
    return states


def _in_true_order(
    accesses: list[FileAccess], on_damage: OnDamage
) -> list[tuple[FileAccess, Content | None]]:
    """The accesses in their true order, each backup with its content if that is still there.

    A first backup is meant to precede its change, but older clients often took it just after.
    """
    ordered: list[tuple[FileAccess, Content | None]] = []
    content = None
    for access in accesses:
        earlier, backup = ordered[-1] if ordered else (access, None)
        if access.backup_name and (data := read_backup(access, on_damage)) is not None:
            content = Content.of_bytes(data, content)
            ordered.append((access, content))
        elif backup and _is_backup_for(earlier, access) and _is_result(backup.text, access):
            ordered[-1:] = [
                (access, None),
                (structs.replace(earlier, timestamp=access.timestamp), backup),
            ]
        else:
            ordered.append((access, None))
    return ordered


def _put_back(access: FileAccess, backup: Content | None, last: State) -> list[State]:
    """The state of a file that matched an earlier backup again, unless it is the last state.

    It is never exact, since the client may judge by the file's size and time alone.
    """
    if backup is None:
        absent = State(access, "backup", is_absent=True, text_doubt=PUT_BACK)
        return [] if last.is_absent else [absent]
    if last.content and last.content.text == backup.text:
        return []
    return [State(access, "backup", backup, text_doubt=PUT_BACK, form_doubt=UNKNOWN_FORM)]


def _is_backup_for(backup: FileAccess, change: FileAccess) -> bool:
    """Whether this is the backup that the client took while it made that change."""
    is_meanwhile = backup.session_id == change.session_id and backup.timestamp >= change.started
    return backup.is_first_backup and change.is_change and is_meanwhile and not change.by_shell


def _is_result(text: str, change: FileAccess) -> bool:
    """Whether a text that a file held during a change can only be from after it."""
    if edits.fits(text, change):
        return False
    if change.original is None and change.text is None and not change.creates:
        return edits.undo(text, change) is not None
    result = edits.redo(change.original or "", change)
    return result is not None and with_lf(result.text) == text


def _changed(access: FileAccess, last: State) -> tuple[State, State]:
    before = _before(access, last)
    if access.deletes:
        return before, State(access, "edit", is_absent=True)
    after = _written(access, before) if access.kind == "write" else _edited(access, before)
    is_misfit = after.is_lost and access.kind == "edit" and not access.is_only_named
    if is_misfit and access.original is None and before.text_doubt:
        before = State(access, "original")  # the edit does not fit, so the file held something else
    if access.is_damaged:
        after.text_doubt = DAMAGED
    return before, after


def _seen(access: FileAccess, source: VersionSource, text: str, last: State) -> State:
    """The state of a file whose whole text a record holds."""
    if access.by_shell:
        return State(access, source, Content.of_text(text), form_doubt=FROM_GIT)
    known = last.content
    # A read leaves out the byte order mark.
    if known and source == "read" and known.text.startswith(BOM):
        text = BOM + text.removeprefix(BOM)
    content = known if known and known.text == text else Content.of_text(text, known)
    doubt = DAMAGED if access.is_damaged else None
    return State(access, source, content, text_doubt=doubt, form_doubt=UNKNOWN_FORM)


def _before(access: FileAccess, last: State) -> State:
    """The file's state just before a change."""
    known = last.content
    if known and _is_backup_for(last.access, access):
        if edits.fits(known.text, access):
            return replace(last, access=access, source="original")
        last.text_doubt = CONTRADICTED
    if access.creates and not (known and not known.parts):
        return State(access, "original", is_absent=True)
    if access.original is not None:
        return _seen(access, "original", access.original, last)
    is_overwritten = access.kind == "write" and not (known and edits.fits(known.text, access))
    if is_overwritten and (undone := edits.undo(with_lf(access.text or ""), access)):
        doubt = None if undone.is_certain else FROM_A_PATCH
        content = Content.of_text(undone.text, known)
        return State(access, "original", content, text_doubt=doubt, form_doubt=UNKNOWN_FORM)
    doubt = FROM_A_PATCH if last.text_doubt == FROM_A_PATCH else UNSEEN_CHANGE
    return State(access, "original", known, text_doubt=doubt, form_doubt=UNKNOWN_FORM)


def _written(access: FileAccess, before: State) -> State:
    if access.text is None:
        return State(access, "write")
    state = State(access, "write", Content.of_text(access.text))
    old = before.content
    was_plain = old is not None and old.form == Form() and not before.doubt
    if old and old.text.startswith(BOM) and not was_plain:  # it may be UTF-16, and stay so
        state.form_doubt = IRREGULAR_FORM
    if access.client_version and access.client_version < _WRITES_AS_GIVEN_FROM and not was_plain:
        state.content = Content.of_text(access.text, old)
        state.form_doubt = IRREGULAR_FORM
    if not is_storable(access.text):
        state.text_doubt = DAMAGED
    return state


def _edited(access: FileAccess, before: State) -> State:
    if access.by_shell and access.text is not None:
        return _seen(access, "write", access.text, before)
    old = Content.of_bytes(b"") if before.is_absent else before.content
    edited = edits.redo(old.text if old else "", access) if old or access.text else None
    if edited is None:
        return State(access, "edit")
    form = old.form if old else Form()
    state = State(access, "edit", Content.of_text(edited.text, old))
    state.text_doubt = before.text_doubt if edited.is_certain else FROM_A_PATCH
    state.form_doubt = before.form_doubt if old else UNKNOWN_FORM
    if not form.is_regular or "\r" in edited.text:
        state.form_doubt = IRREGULAR_FORM
    if not is_storable(edited.text):
        state.text_doubt = DAMAGED
    return state


def _doubt_cut_backups(states: list[State]) -> None:
    """Mark a backup as doubtful if it is a prefix of a neighbouring state, and so may be cut.

    Adding lines is ordinary, so the next state counts only if the backup ends within a line. A next
    state with the same text confirms the backup.
    """
    for place, state in enumerate(states):
        if state.source == "backup" and state.content and not state.text_doubt:
            text, earlier = state.content.text, states[place - 1].content if place else None
            later = [
                each.content.text
                for each in states[place + 1 : place + 2]
                if each.content and not each.text_doubt
            ]
            longer = [earlier.text] if earlier else []
            longer += [] if text.endswith("\n") else later
            if text not in later and any(each != text and each.startswith(text) for each in longer):
                state.text_doubt = CONTRADICTED


def _fill_backwards(states: list[State]) -> None:
    """Rebuild lost states by undoing edits, starting from a later state that is known."""
    for place in reversed(range(len(states) - 2)):
        before, after, later = states[place : place + 3]
        if not (before.is_before_change and after.is_lost and later.content):
            continue
        undone = edits.undo(later.content.text, after.access)
        if undone is not None:
            after.content, after.form_doubt = later.content, later.form_doubt
            after.text_doubt = UNSEEN_CHANGE
            if before.is_lost:
                before.content = Content.of_text(undone.text, later.content)
                is_certain = undone.is_certain and later.text_doubt != FROM_A_PATCH
                before.text_doubt = UNSEEN_CHANGE if is_certain else FROM_A_PATCH
