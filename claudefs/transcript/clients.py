"""Which program wrote a transcript."""

from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.transcript.file import Transcript


class Client(NamedTuple):
    """The program that wrote a record: how it was started, such as `cli`, and its version."""

    entrypoint: str | None
    version: str | None


def clients_of(file: Transcript) -> list[Client]:
    """The clients that wrote its first and its last message."""
    return [
        Client(as_text(record.get("entrypoint")), as_text(record.get("version")))
        for record in file.end_messages()
    ]
