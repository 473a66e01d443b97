"""Fuzz one parser with atheris: `python -m tools.fuzz TARGET [libFuzzer's options]`."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["claudefs"]):
    from claudefs.base import codec, times
    from claudefs.base.disk import lines
    from claudefs.base.errors import Damage, UsageError, ignore
    from claudefs.index.parts import unpack_summary
    from claudefs.index.summarise import Job, Outcome, summarise
    from claudefs.model import to_json
    from claudefs.teams.mail.address import parse_address
    from claudefs.transcript.file import Transcript
    from claudefs.transcript.filters import EVERYTHING
    from claudefs.transcript.jsonl import RecordFile
    from claudefs.transcript.reader import read_transcript

REPO = Path(__file__).parent.parent
_SCRATCH = tempfile.TemporaryDirectory()
_FILE = Path(_SCRATCH.name, "input.jsonl")


def line_reader(data: bytes) -> None:
    """Every way of reading gives the same lines, and a whole record survives any neighbour."""
    data += b'{"type":"user","uuid":"whole"}\n'
    _FILE.write_bytes(data)
    with RecordFile(str(_FILE)) as file:
        found = list(lines.forward(file.file))
        assert b"".join(line or b"" for _, _, line in found) == data
        assert list(lines.backward(file.file, len(data))) == found[::-1]
        damage: list[Damage] = []
        file.on_damage = damage.append
        uuids = [record.uuid for record in file.forward()]
        assert "whole" in uuids or any(fault.kind == "encoding" for fault in damage)


def classifier(data: bytes) -> None:
    """Events are valid JSON, and the index counts those that it should."""
    _FILE.write_bytes(data)
    records = read_transcript(Transcript(str(_FILE)), EVERYTHING, ignore)
    events = [event for parsed in records for event in parsed.events]
    for event in events:
        assert type(event.text) is str
        codec.loads_leniently(codec.dumps(to_json(event)))
    outcome = summarise(Job(0, str(_FILE), None, None, len(data)))
    assert isinstance(outcome, Outcome)
    said = [e for e in events if e.kind in ("prompt", "reply") and e.agent_id is None]
    assert unpack_summary(outcome.parts["summary"]).messages == len(said)


def time_parsers(data: bytes) -> None:
    text = data.decode(errors="replace")
    stored = times.as_timestamp(text)
    assert times.as_timestamp(stored) == stored
    with suppress(UsageError):
        parsed = times.parse_time(text)
        assert times.as_timestamp(parsed) == parsed
    with suppress(UsageError):
        assert times.parse_duration(text) >= 0
    with suppress(UsageError):
        times.local_date(times.now(), times.parse_zone(text))


def addresses(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    with suppress(UsageError):
        agent, team, session = parse_address(text)
        assert text == (
            f"session:{session}" if session else f"{agent or ''}{f'@{team}' if team else ''}"
        )


def _seeds(target: str) -> list[bytes]:
    if target in ("times", "addresses"):
        return [
            b"2026-12-25T05:17:18.144Z",
            b"2026-12-01 09:30+01:00",
            b"90m",
            b"a@b",
            b"session:x",
        ]
    files = (*REPO.glob("fixtures/damaged/*"), *REPO.glob("fixtures/scripted/*/projects/*/*.jsonl"))
    return [
        line for path in files for line in path.read_bytes().splitlines(True) if len(line) < 2000
    ]


TARGETS: dict[str, Callable[[bytes], None]] = {
    "lines": line_reader,
    "events": classifier,
    "times": time_parsers,
    "addresses": addresses,
}

if __name__ == "__main__":
    name = sys.argv[1]
    corpus = REPO / ".cache/fuzz" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(_seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *sys.argv[2:]], TARGETS[name]
    )
    atheris.Fuzz()
