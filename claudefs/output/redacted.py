"""Events and original lines without their secrets."""

from dataclasses import replace
from typing import TYPE_CHECKING

from claudefs import codec
from claudefs.model.events import Event
from claudefs.transcript.tools import call_summary

if TYPE_CHECKING:
    from claudefs.redaction import Redactor


def redact_event(event: Event, redactor: "Redactor") -> Event:
    inputs = redactor.value(event.input)
    # A gist is made anew, since cutting it short may have left half a secret.
    text = (
        call_summary(event.tool, inputs) if event.kind == "tool_call" else redactor.text(event.text)
    )
    project = event.project and redactor.text(event.project)
    return replace(event, text=text, input=inputs, project=project)


def redact_line(line: bytes, redactor: "Redactor") -> bytes:
    """A line without secrets stays as it is, byte for byte."""
    before = redactor.count
    record = redactor.value(codec.loads_text(line.decode(errors="replace")))
    return line if redactor.count == before else codec.dumps(record)
