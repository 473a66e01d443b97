"""Working out a file's states from its touches.

A state's text is certain if a backup or a record holds it, or if an edit was made to a certain
text. Its form is certain only after a backup or a write, and then for as long as that session
keeps finding the text that it left.
"""

from dataclasses import replace

from claudefs.errors import OnDamage
from claudefs.model.files import VersionSource
from claudefs.recovery import edits
from claudefs.recovery.backups import read_backup
from claudefs.recovery.content import BOM, Content, Form, is_storable
from claudefs.recovery.states import (
    DAMAGED,
    FROM_A_PATCH,
    IRREGULAR_FORM,
    MANGLED,
    PUT_BACK,
    UNKNOWN_FORM,
    UNSEEN_CHANGE,
    State,
)
from claudefs.transcript.touches import Touch

_WRITES_AS_GIVEN_FROM = (2, 1, 77)  # before, Write took the file's or its neighbours' line endings
_REPLACEMENT = "\ufffd".encode()


def replay(touches: list[Touch], on_damage: OnDamage) -> list[State]:
    """The states of one file in order. A change gives two: the one before it, and its result."""
    states: list[State] = []
    for touch, backup in _in_true_order(touches, on_damage):
        last = states[-1] if states else State(touch, "read")
        if touch.is_relisted:
            states += _put_back(touch, backup, last)
        elif touch.is_absence:
            states.append(State(touch, "backup", is_absent=True))
        elif backup:
            _doubt_contradicted(states, backup)
            is_mangled = touch.is_old_backup and _REPLACEMENT in backup.data
            states.append(
                State(touch, "backup", backup, text_doubt=MANGLED if is_mangled else None)
            )
        elif touch.kind == "read":
            states.append(_seen(touch, "read", touch.text or "", last))
        else:
            states += _changed(touch, last)
    _fill_backwards(states)
    return states


def _in_true_order(touches: list[Touch], on_damage: OnDamage) -> list[tuple[Touch, Content | None]]:
    """Pair each backup with its content, and drop those that are gone.

    A first backup is meant to come before its change, but older clients often took it just after.
    """
    ordered: list[tuple[Touch, Content | None]] = []
    for touch in touches:
        if touch.backup_name:
            if (data := read_backup(touch, on_damage)) is not None:
                ordered.append((touch, Content.of_bytes(data)))
            continue
        earlier, backup = ordered[-1] if ordered else (touch, None)
        if backup and _is_backup_for(earlier, touch) and _is_result(backup.text, touch):
            ordered[-1:] = [(touch, None), (replace(earlier, timestamp=touch.timestamp), backup)]
        else:
            ordered.append((touch, None))
    return ordered


def _put_back(touch: Touch, backup: Content | None, last: State) -> list[State]:
    """The state of a file that matched an earlier backup again, if that is news.

    It is never exact, since the client may judge by the file's size and time alone.
    """
    if backup is None:
        return [] if last.is_absent else [State(touch, "backup", None, True, PUT_BACK)]
    if last.content and last.content.text == backup.text:
        return []
    return [State(touch, "backup", backup, text_doubt=PUT_BACK, form_doubt=UNKNOWN_FORM)]


def _is_backup_for(backup: Touch, change: Touch) -> bool:
    """Whether this is the backup that the client took while it made that change."""
    is_meanwhile = backup.session_id == change.session_id and backup.timestamp >= change.started
    return backup.is_first_backup and change.is_change and is_meanwhile


def _is_result(text: str, change: Touch) -> bool:
    """Whether a text that a file held during a change can only be from after it."""
    if change.creates:
        return bool(text)
    if change.original is None:
        return bool(change.hunks) and text == change.text
    return text != change.original


def _changed(touch: Touch, last: State) -> tuple[State, State]:
    before = _before(touch, last)
    after = _written(touch, before) if touch.kind == "write" else _edited(touch, before)
    if after.is_lost and touch.original is None and touch.kind == "edit" and before.text_doubt:
        before = State(touch, "original")  # the edit does not fit, so the file held something else
    if touch.is_damaged:
        after.text_doubt = DAMAGED
    return before, after


def _seen(touch: Touch, source: VersionSource, text: str, last: State) -> State:
    """The state of a file whose whole text a record holds."""
    known = last.content
    # A read leaves out the byte order mark.
    if known and source == "read" and known.text.startswith(BOM):
        text = BOM + text.removeprefix(BOM)
    if known and known.text == text:
        state = State(touch, source, known, form_doubt=_carried_form_doubt(last, touch))
    else:
        content = Content.of_text(text, known.form if known else Form())
        state = State(touch, source, content, form_doubt=UNKNOWN_FORM)
    if touch.is_damaged:
        state.text_doubt = DAMAGED
    return state


def _carried_form_doubt(last: State, touch: Touch) -> str | None:
    """Between two sessions, a checkout may well have changed nothing but the line endings."""
    return last.form_doubt if last.touch.session_id == touch.session_id else UNKNOWN_FORM


def _before(touch: Touch, last: State) -> State:
    """The state that a change found."""
    if touch.creates and not (last.content and last.content.text == ""):
        return State(touch, "original", is_absent=True)
    if touch.original is not None:
        return _seen(touch, "original", touch.original, last)
    if _is_backup_for(last.touch, touch):
        return replace(last, touch=touch, source="original")
    form_doubt = _carried_form_doubt(last, touch)
    assumed = State(touch, "original", last.content, False, UNSEEN_CHANGE, form_doubt)
    if touch.kind == "edit" or touch.text is None:
        return assumed
    undone = edits.undo(touch.text.replace("\r\n", "\n"), touch)
    known = last.content
    if undone is None or (known and edits.as_in_patches(known.text) == edits.as_in_patches(undone)):
        return assumed
    return _rebuilt(touch, undone, known.form if known else Form())


def _rebuilt(touch: Touch, text: str, form: Form) -> State:
    content = Content.of_text(text, form)
    return State(touch, "original", content, text_doubt=FROM_A_PATCH, form_doubt=UNKNOWN_FORM)


def _written(touch: Touch, before: State) -> State:
    if touch.text is None:
        return State(touch, "write")
    state = State(touch, "write", Content.of_text(touch.text, Form()))
    old = before.content
    was_plain = old is not None and old.form == Form() and not before.doubt
    if old and old.text.startswith(BOM) and not was_plain:  # it may be UTF-16, and stay so
        state.form_doubt = IRREGULAR_FORM
    if touch.client_version and touch.client_version < _WRITES_AS_GIVEN_FROM and not was_plain:
        state.content = Content.of_text(touch.text, old.form if old else Form())
        state.form_doubt = IRREGULAR_FORM
    if not is_storable(touch.text):
        state.text_doubt = DAMAGED
    return state


def _edited(touch: Touch, before: State) -> State:
    old = Content.of_bytes(b"") if before.is_absent else before.content
    edited = edits.redo(old.text if old else "", touch) if old or touch.text else None
    if edited is None:
        return State(touch, "edit")
    form = old.form if old else Form()
    state = State(touch, "edit", Content.of_text(edited.text, form))
    state.text_doubt = before.text_doubt if edited.is_certain else FROM_A_PATCH
    state.form_doubt = before.form_doubt if old else UNKNOWN_FORM
    if not form.is_regular or "\r" in edited.text:
        state.form_doubt = IRREGULAR_FORM
    if not is_storable(edited.text):
        state.text_doubt = DAMAGED
    return state


def _doubt_contradicted(states: list[State], backup: Content) -> None:
    """If a backup has the last state's text in another form, the form changed at some time."""
    last = states[-1].content if states else None
    if last and last.text == backup.text and last.data != backup.data:
        for state in reversed(states):
            if state.source in ("backup", "write") or state.is_absent:
                break
            state.form_doubt = state.form_doubt or UNKNOWN_FORM


def _fill_backwards(states: list[State]) -> None:
    """Rebuild lost states by undoing edits, starting from a later state that is known."""
    for place in reversed(range(len(states) - 2)):
        before, after, later = states[place : place + 3]
        if not (before.is_before_change and after.is_lost and later.content):
            continue
        undone = edits.undo(later.content.text, after.touch)
        if undone is not None:
            after.content, after.form_doubt = later.content, later.form_doubt
            after.text_doubt = UNSEEN_CHANGE
            if before.is_lost:
                before.content = Content.of_text(undone, later.content.form)
                before.text_doubt = UNSEEN_CHANGE
