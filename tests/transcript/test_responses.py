"""Each call of the model counts once, whatever its ids are and wherever it was copied."""

import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack
from support.build import append, assistant, at, record, result, sid, user
from support.drive import FIXTURES, get, share_of

import claudefs
from claudefs.index.parts import unpack_responses
from claudefs.transcript.charges import total_of
from claudefs.transcript.responses import ResponseLog, charges_of
from claudefs.transcript.shapes import reshaped

TOOL_CALL = [{"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}}]
THOUGHT = [{"type": "thinking", "thinking": "Hm."}]


class Api:
    """Writes the turns of a conversation, with the ids and counts that one kind of API gives."""

    def __init__(self, ids="unique", requests="unique", counts="growing"):
        self.ids, self.requests, self.counts = ids, requests, counts
        self.numbers = count(1)
        self.calls = self.input = self.output = 0

    def response(self, *blocks):
        """One line for each block. Only the last has the final output count."""
        number = next(self.numbers)
        names = {"unique": f"id_{number}", "paired": f"id_{number // 2}", "constant": "relay"}
        size, output = {"growing": (1000 * number, 50), "equal": (1000, 50), "zero": (0, 0)}[
            self.counts
        ]
        self.calls += 1
        self.input += size
        self.output += output
        written = []
        for block in blocks:
            usage = {"input_tokens": size, "output_tokens": min(output, 1)}
            written.append(assistant(block, usage=usage, requestId=names.get(self.requests)))
            written[-1]["message"]["id"] = names.get(self.ids)
        written[-1]["message"]["usage"]["output_tokens"] = output
        return written

    def answer(self):
        return [user("Why?"), *self.response("Because.")]

    def work(self):
        return [
            user("Go."),
            *self.response(THOUGHT, TOOL_CALL),
            result(""),
            *self.response("Done."),
        ]

    def parallel_work(self):
        *start, last = self.response("Both.", TOOL_CALL, TOOL_CALL)
        return [user("Go."), *start, result(""), last, result(""), *self.response("Done.")]

    @property
    def spent(self):
        return self.calls, self.input, self.output


KINDS = [
    (ids, requests, counts)
    for ids in ("unique", "paired", "constant", "missing")
    for requests in ("unique", "missing")
    for counts in ("growing", "equal", "zero")
    if ids != "paired" or requests == "unique" or counts == "growing"  # else nothing can tell
] + [("constant", "constant", "growing")]


def spent(root):
    rows = claudefs.token_usage(root, [])
    return (rows[0].responses, rows[0].input_tokens, rows[0].output_tokens) if rows else (0, 0, 0)


def renamed(original, **fields):
    return {**original, "uuid": record("")["uuid"], **fields}


def branched(records, number):
    return [
        renamed(each, forkedFrom={"sessionId": sid(number), "messageUuid": each["uuid"]})
        for each in records
    ]


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_calls_are_told_apart_and_their_copies_count_once(home, kind):
    api = Api(*kind)
    first, second = api.answer() + api.answer(), api.work()
    history = first + second
    home.session(1, *history, *first, *api.answer())  # a resume wrote the first turns again
    home.session(2, *api.answer())
    home.session(3, *history, *api.answer())
    home.session(4, *branched(history, 1), *api.work())
    home.session(5, *second[2:], *api.answer())  # a copy that begins within a response
    home.agent(1, "worker", *api.work())
    replayed = [renamed(each, requestId=f"new {each.get('requestId')}") for each in first]
    if api.ids == "missing":  # then a new request id would leave nothing to know it by
        replayed = [renamed(each) for each in first]
    home.agent(1, "aside_question-1", *replayed, *api.answer())
    assert spent(home) == api.spent
    calls = {row.session: row.responses for row in claudefs.token_usage(home, "session")}
    assert calls == {sid(1): 8, sid(2): 1, sid(3): 1, sid(4): 2, sid(5): 1}


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind[1:] != ("missing", "zero")], ids="-".join
)
def test_parallel_calls_with_results_between_them_are_one_response(home, kind):
    api = Api(*kind)
    home.session(1, *api.parallel_work(), *api.parallel_work())
    assert spent(home) == api.spent


def test_counts_that_come_only_with_the_last_line_complete_the_response(home):
    nothing, final = {"output_tokens": 0}, {"input_tokens": 900, "output_tokens": 40}
    calls = [assistant(TOOL_CALL, id="m", usage=usage) for usage in (nothing, nothing, final)]
    home.session(1, assistant("Hi."), *(each for call in calls for each in (call, result(""))))
    assert spent(home) == (2, 910, 45)


@pytest.mark.parametrize("requests", ["unique", "missing"])
@pytest.mark.parametrize("counts", ["growing", "equal", "zero"])
def test_sessions_of_one_response_each_are_told_apart(home, requests, counts):
    api = Api("constant", requests, counts)
    for number in (1, 2, 3):
        home.session(number, *api.answer())
    assert spent(home) == api.spent


def test_a_line_that_is_written_again_with_its_final_count_has_that_count(home):
    early = assistant("x", usage={"input_tokens": 10, "output_tokens": 1})
    final = {
        **early,
        "message": {**early["message"], "usage": {"input_tokens": 10, "output_tokens": 80}},
    }
    home.session(1, user("Go."), early, final)
    assert spent(home) == (1, 10, 80)


def test_a_copy_under_new_uuids_is_known_by_its_ids(home):
    api = Api("constant")
    history = api.answer() + api.work()
    home.session(1, *history)
    home.session(2, *map(renamed, history))
    assert spent(home) == api.spent


def test_a_side_question_does_not_pay_for_what_it_logs_again(home):
    home.session(1, user("Dig."), assistant("Dug.", id="m", requestId="first"))
    usage = {"input_tokens": 10, "cache_read_input_tokens": 50_000, "output_tokens": 5}
    home.agent(1, "aside_question-1", assistant("Dug.", id="m", requestId="new", usage=usage))
    rows = get("usage", "--by", "agent")
    assert [(r["agent"], r["responses"], r["cache_read_tokens"]) for r in rows] == [(None, 1, 0)]


@settings(max_examples=share_of(30))
@given(
    st.sampled_from(KINDS),
    st.lists(st.sampled_from(["answer", "work", "parallel_work", "repeat"]), max_size=5),
    st.lists(st.integers(1, 4), max_size=8),
)
def test_cold_warm_and_appended_give_the_same(home, kind, turns, steps):
    api, records = Api(*kind), []
    for turn in turns:
        records += records[:4] if turn == "repeat" else getattr(api, turn)()
    path, uncached = home.session(1), claudefs.Root(home, cache=False)
    for step in [*steps, len(records)]:
        append(path, *records[:step])
        records = records[step:]
        assert spent(home) == spent(uncached) == spent(home)
    if kind[1:] != ("missing", "zero") or "parallel_work" not in turns:
        assert spent(home) == api.spent


def read_stream(records):
    """Each model's calls, input and output, with the log stored and resumed at every line."""
    log = ResponseLog()
    for each in records:
        record, _ = reshaped(json.loads(json.dumps(each)))
        log.note(record, record.identity, each.get("parent_tool_use_id"), 0)
        log = ResponseLog(unpack_responses(msgpack.encode(log.stored)))
    charges = list(charges_of(log.stored.responses))
    totals = [total_of([c for c in charges if c.model == m]) for m in {c.model for c in charges}]
    return {total.model: (total.responses, total.input, total.output) for total in totals}


def totals(index, **models):
    usage = {name: {"inputTokens": n, "outputTokens": n} for name, n in models.items()}
    return record("result", session_id=sid(1), result_index=index, modelUsage=usage)


def test_a_streams_tokens_are_those_of_its_last_result():
    stream = (FIXTURES / "inputs/stream-json.jsonl").read_bytes().splitlines()
    assert read_stream(map(json.loads, stream)) == {"claude-opus-5-6": (10, 1000, 500)}


def test_a_later_result_replaces_an_earlier_one_of_its_run_and_runs_add_up():
    first = [assistant("a", model="m"), totals(0, m=100), assistant("b", model="m")]
    first.append(totals(1, m=300, side=7))
    assert read_stream(first) == {"m": (2, 300, 300), "side": (0, 7, 7)}
    second = [assistant("c", model="m"), totals(0, m=40)]
    assert read_stream(first + second + second) == {"m": (3, 340, 340), "side": (0, 7, 7)}


def test_totals_go_to_the_model_as_its_responses_name_it():
    stream = [assistant("a", model="m"), totals(0, **{"m[1m]": 100, "m": 20})]
    assert read_stream(stream) == {"m": (1, 120, 120)}


@pytest.mark.parametrize("reported", [None, {}, [], "x", {"m": 3}])
def test_a_result_without_totals_changes_nothing(reported):
    stream = [assistant("a", model="m"), record("result", modelUsage=reported)]
    assert read_stream(stream) == {"m": (1, 10, 5)}


def test_a_streams_totals_keep_cache_writes_that_were_only_nested(home):
    usage = {"input_tokens": 10, "cache_creation": {"ephemeral_5m_input_tokens": 700}}
    reported = {"m": {"inputTokens": 10, "outputTokens": 40, "cacheCreationInputTokens": 0}}
    home.session(1, assistant("a", model="m", usage=usage), record("result", modelUsage=reported))
    (row,) = get("usage")
    assert (row["cache_creation_tokens"], row["output_tokens"]) == (700, 40)


def progress(line, agent="a1", kind="agent_progress"):
    """A subagent's line, as its caller's file repeats it."""
    inner = {key: line.get(key) for key in ("type", "timestamp", "message", "requestId", "uuid")}
    return record("progress", data={"type": kind, "agentId": agent, "message": inner})


@pytest.mark.parametrize("has_file", [False, True])
@pytest.mark.parametrize(
    ("ids", "requests"), [("unique", "unique"), ("unique", "none"), ("constant", "none")]
)
def test_a_subagents_responses_in_progress_records_count_once(home, ids, requests, has_file):
    api = Api(ids, requests)
    start, work = api.answer(), api.parallel_work()
    conversation = [*start, *map(progress, work), *api.answer()]
    home.session(1, *conversation)
    home.session(2, *conversation)
    if has_file:
        home.agent(1, "a1", *work)
        assert get("sessions", "show", "a1")["responses"] == 2
    rows = get("usage", "--by", "session,agent")
    assert {(row["session"], row["agent"]): row["responses"] for row in rows} == {
        (sid(1), None): 2,
        (sid(1), "a1"): 2,
    }
    shown = get("sessions", "show", sid(1))
    assert (shown["responses"], shown["input_tokens"], shown["output_tokens"]) == api.spent
    assert [event["kind"] for event in get("cat", sid(1))] == ["prompt", "reply"] * 2


def test_a_subagents_file_completes_what_progress_records_have_under_other_uuids(home):
    def line(content, output, second):
        usage = {"input_tokens": 10, "output_tokens": output}
        return assistant(content, id="m", usage=usage, timestamp=at(second))

    home.session(1, user("Go."), progress(line(TOOL_CALL, 1, 2), kind="skill_progress"))
    assert [(row["responses"], row["output_tokens"]) for row in get("usage")] == [(1, 1)]
    home.agent(1, "a1", line("Looking.", 1, 1), line(TOOL_CALL, 90, 2))
    assert [(row["responses"], row["output_tokens"]) for row in get("usage")] == [(1, 90)]


@pytest.mark.parametrize("inner", [None, "text", [1], {"type": "assistant", "message": 3}])
def test_an_odd_progress_record_counts_nothing(home, inner):
    odd = record("progress", data={"type": "agent_progress", "message": inner})
    home.session(1, assistant("a"), odd)
    assert [row["responses"] for row in get("usage", "--strict")] == [1]
