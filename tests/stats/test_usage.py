"""`usage` and prices."""

import re
from datetime import UTC, datetime
from itertools import product

import pytest
from support.build import assistant, at, record, sid, user
from support.drive import FIXTURES, TRUTH, get, need_module, pluck, run, screen, spawn
from support.posix_only import needs_posix

from claudefs.stats.prices import AS_OF, BUILT_IN, Prices, short_name
from claudefs.transcript.charges import PROMPT_STEP, Charge

NAMES = {
    "calls": "responses",
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_creation_input_tokens": "cache_creation_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
}
NESTED = {"ephemeral_5m_input_tokens": 100_000, "ephemeral_1h_input_tokens": 150_000}
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:inference-profile"


def totals(rows):
    return {theirs: sum(pluck(ours, rows)) for theirs, ours in NAMES.items()}


def used(output=0, **tokens):
    return {"output_tokens": output, **tokens}


@pytest.mark.parametrize("capture", TRUTH["homes"])
def test_totals_are_the_recoverable_ones(capture):
    truth = TRUTH["homes"][capture]["recoverable_total"]
    for by in ("day", "session,agent,model"):
        assert totals(get("usage", "--by", by, root=FIXTURES / capture)) == {
            k: truth[k] for k in NAMES
        }


def test_a_fork_pays_only_for_its_own_responses():
    root = FIXTURES / "2.1.358"
    rows = get("usage", "--session", "c47fce02", root=root)
    shown = get("sessions", "show", "c47fce02", root=root)
    assert (pluck("responses", rows), shown["responses"], shown["cost_usd"]) == (
        [1],
        1,
        rows[0]["cost_usd"],
    )


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("damaged/*")), ids=lambda path: path.stem)
def test_damage_costs_no_tokens(path):
    assert pluck("output_tokens", get("usage", "--session", path)) == [200]


def test_the_largest_count_goes_to_the_original(home):
    early = assistant("a", id="m", usage=used(3))
    home.session(2, user("go"), early)
    home.session(
        1, {**early, "forkedFrom": {"sessionId": sid(2)}}, assistant("b", id="m", usage=used(100))
    )
    home.agent(2, "w", assistant("c", usage=used(7)), under="subagents/workflows/x")
    rows = get("usage", "--by", "session,agent")
    assert [(r["session"], r["agent"], r["output_tokens"]) for r in rows] == [
        (sid(2), None, 100),
        (sid(2), "w", 7),
    ]
    assert list(rows[0])[:3] == ["session", "agent", "responses"]
    assert get("usage", "--session", sid(1)) == []


@needs_posix("a time zone in TZ")
def test_days_weeks_and_periods_cut_within_an_hour(home):
    times = ("2026-03-01T18:20:00.000Z", "2026-03-01T18:40:00.000Z")
    home.session(1, *(assistant("x", timestamp=time) for time in times))
    assert pluck("day", get("usage")) == ["2026-03-01"]
    assert spawn("usage", "--fields", "day", env={"TZ": "Asia/Tokyo"}).out == "2026-03-02\n"
    assert pluck("week", get("usage", "--by", "week", "--tz", "Asia/Kolkata")) == [
        "2026-W09",
        "2026-W10",
    ]
    assert pluck("responses", get("usage", "--since", "2026-03-02", "--tz", "+05:30")) == [1]
    assert pluck("responses", get("usage", "--until", times[1], "--by", "month")) == [1]
    run("usage", "--tz", "Mars/Olympus", status=2)


@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("claude-opus-5", used(1000, input_tokens=1000), 0.03),
        (
            "claude-opus-5",
            used(
                cache_creation_input_tokens=3000, cache_creation={"ephemeral_1h_input_tokens": 1000}
            ),
            0.0225,
        ),
        ("claude-opus-5", used(1000, speed="fast", inference_geo="us"), 0.055),
        ("claude-opus-5", used(server_tool_use={"web_search_requests": 3}), 0.03),
        ("claude-haiku-5-5", used(cache_read_input_tokens=100_000), 0.001),
        ("claude-haiku-5-5", used(cache_read_input_tokens=100_002), 0.0050001),
        ("claude-sonnet-4-5@20250929", used(1000, input_tokens=300_000), 1.8225),
        ("claude-opus-5-6", used(10_000, input_tokens=100_000, speed="fast"), 1.2),
        ("claude-sonnet-4", used(cache_creation=NESTED), 1.275),
        ("claude-sonnet-4-5", used(cache_creation=NESTED), 2.55),
        ("global.anthropic.claude-opus-5-6", used(1000), 0.02),
        ("anthropic.claude-opus-5-6", used(1000), 0.022),
        ("us.anthropic.claude-opus-5-6[1m]", used(1000, inference_geo="us"), 0.022),
        ("apac.anthropic.claude-haiku-4-5-20251001-v1:0", used(1000), 0.0055),
        ("eu.anthropic.claude-sonnet-4-20250514-v1:0", used(1000), 0.015),
        (f"{PROFILE}/jp.anthropic.claude-opus-4-6-v1", used(1000), 0.0275),
        (f"{PROFILE}/global.anthropic.claude-opus-4-6-v1", used(1000), 0.025),
        (
            "claude-haiku-4-5",
            used(
                iterations=[
                    {"type": "advisor_message", "model": "claude-opus-5", "output_tokens": 1000}
                ]
            ),
            0.025,
        ),
    ],
)
def test_each_tier_has_its_price(home, model, usage, dollars):
    home.session(1, user("go"), assistant("x", model=model, usage=usage))
    assert get("usage")[0]["cost_usd"] == pytest.approx(dollars)


def test_cache_writes_that_are_only_nested_are_part_of_the_context(home):
    home.session(1, user("go"), assistant("x", usage=used(input_tokens=7, cache_creation=NESTED)))
    shown = get("sessions", "show", sid(1))
    assert (shown["cache_creation_tokens"], shown["context_tokens"]) == (250_000, 250_007)


@pytest.mark.parametrize(
    ("model", "key", "entry", "dollars"),
    [
        ("opus-5", "opus-5", {}, 2.2),
        ("opus-5", "opus-5", {"regional": 1.5}, 3),
        ("opus-5", "us.anthropic.claude-opus-5", {}, 2),
        ("opus-9", "us.anthropic.claude-opus-9", {}, 2),
    ],
)
def test_an_own_price_for_a_regional_id_is_not_raised(home, model, key, entry, dollars):
    home.session(1, assistant("x", model=f"us.anthropic.claude-{model}", usage=used(10**6)))
    own = home.write("prices.json", {key: {"input": 1, "output": 2, **entry}})
    assert get("usage", "--prices", own)[0]["cost_usd"] == dollars


def test_every_model_in_the_fixtures_has_a_price():
    texts = (path.read_text(errors="replace") for path in FIXTURES.rglob("*.jsonl"))
    models = {model for text in texts for model in re.findall(r'"model": ?"(claude-.*?)"', text)}
    assert "claude-sonnet-5-6" in models
    assert [model for model in models if Prices().of(model) is None] == []


def test_each_billed_iteration_counts_once_at_its_own_models_price(home):
    def iteration(kind, output, model=None):
        return used(output, input_tokens=1000, type=kind, model=model)

    iterations = [
        iteration("compaction", 300),
        iteration("message", 0, "claude-sonnet-5"),
        iteration("message", 900, "claude-fable-5"),
        iteration("advisor_message", 50, "claude-haiku-4-5"),
        iteration("fallback_message", 10, "claude-opus-5"),
    ]
    plain = used(10, input_tokens=1000)
    usages = plain, {**plain, "iterations": iterations}, {**plain, "iterations": iterations}
    lines = [assistant("x", id="m", model="claude-opus-5", usage=usage) for usage in usages]
    home.session(1, *lines)
    home.session(2, *lines)
    rows = get("usage", "--by", "model")
    assert [(r["model"], r["responses"], r["output_tokens"], r["cost_usd"]) for r in rows] == [
        ("claude-fable-5", 0, 900, 0.055),
        ("claude-opus-5", 1, 310, 0.01775),
        ("claude-haiku-4-5", 0, 50, 0.00125),
    ]


@pytest.fixture
def busy_day(home):
    """Responses at 12:40, 16:59, 17:00 and, after a gap, 23:30."""
    home.session(1, assistant("x", timestamp=at(40 * 60), cwd="/w/blog"), folder="-w-blog")
    home.session(2, *(assistant("x", timestamp=at(minute * 60)) for minute in (299, 300, 690)))


def test_a_block_opens_at_the_hour_of_the_first_response_after_the_last(busy_day):
    rows = get("usage", "--by", "block", now=at(12 * 3600))
    assert [(r["block"], r["block_end"], r["block_open"], r["responses"]) for r in rows] == [
        (at(0), at(5 * 3600), False, 2),
        (at(5 * 3600), at(10 * 3600), False, 1),
        (at(11 * 3600), at(16 * 3600), True, 1),
    ]
    assert "block_end" not in get("usage")[0]


@pytest.mark.parametrize(
    "narrow", [("-p", "/w/shop"), ("--since", at(3600)), ("--session", sid(2))]
)
def test_narrowing_does_not_move_a_block(busy_day, narrow):
    first = get("usage", "--by", "model,block", *narrow)[0]
    assert (first["block"], first["responses"]) == (at(0), 1)


def test_a_terminal_shows_a_blocks_local_times_and_marks_the_open_one(busy_day):
    shown = screen("usage", "--by", "block", "--tz", "+05:30", now=at(6 * 3600))
    assert re.findall(r"\S+ \S+–\S+(?: open)?", shown) == [
        "2026-03-01 17:30–22:30",
        "2026-03-01 22:30–03:30 open",
        "2026-03-02 04:30–09:30",
    ]


def test_only_the_titles_that_are_shown_count_as_redacted(home):
    token = "ghp_" + "a1B2c3D4e" * 4
    home.session(1, user("see /srv/home/ann/x", cwd="/srv/home/ann/x"), assistant("ok"))
    home.session(2, user(f"use {token}"), assistant("ok"))
    words = "usage", "--by", "session", "--redact"
    shown = screen(*words, sid(1), columns=200)
    assert "see " in shown and "ann" not in shown and "redacted 1 place" in shown
    shown = screen(*words, columns=200)
    assert "a1B2" not in shown and "redacted 2 places" in shown


def limit(text, **fields):
    """The notice of a limit, at 14:00."""
    fields = {"isApiErrorMessage": True, "timestamp": at(7200), **fields}
    return assistant(text, model="<synthetic>", **fields)


def blocks(*args):
    rows = get("usage", "--by", "block", *args)
    return [(row["block"][11:16], row["block_end"][11:16], row["responses"]) for row in rows]


RESET = int(datetime(2026, 3, 1, 17, 50, tzinfo=UTC).timestamp())
QUOTA = {"resetsAt": RESET, "rateLimitType": "five_hour"}


@pytest.mark.parametrize(
    "notice",
    [
        limit("Limit", quotaLimits=QUOTA),
        record("rate_limit_event", rate_limit_info=QUOTA),
        limit(f"Claude AI usage limit reached|{RESET}"),
        limit("You've hit your session limit · resets 5:50pm (UTC) · progress saved"),
        limit("You've hit your limit · resets 2:50am (Asia/Tokyo)"),
        limit("5-hour limit reached ∙ resets 12:50pm (America/New_York)"),
    ],
)
def test_a_recorded_reset_ends_its_block_and_cuts_its_neighbours(home, notice):
    minutes = (45, 55, 345, 355, 645, 655)
    home.session(1, *(assistant("x", timestamp=at(minute * 60)) for minute in minutes))
    home.session(2, notice)
    expected = [
        ("12:00", "12:50", 1),
        ("12:50", "17:50", 2),
        ("17:50", "22:50", 2),
        ("22:50", "03:50", 1),
    ]
    assert blocks() == blocks("--session", sid(1)) == expected


@pytest.mark.parametrize(
    "notice",
    [
        limit("You've hit your limit · resets 3pm (UTC)", quotaLimits={"rateLimitType": "weekly"}),
        limit("Limit", quotaLimits={**QUOTA, "resetsAt": "soon"}),
        limit("You've hit your weekly limit · resets 3pm (UTC)"),
        limit("You've hit your limit · resets 11pm (UTC)"),
        limit("You've hit your limit · resets Mar 4 at 3pm (UTC)"),
        limit("You've hit your limit · resets 3pm (Mars/Olympus)"),
        limit("You've hit your limit · resets 3:99pm (UTC)"),
        limit("You've hit your limit · resets 3pm (UTC)", isApiErrorMessage=False),
    ],
)
def test_other_notices_move_no_block(home, notice):
    home.session(1, assistant("x", timestamp=at(55 * 60)), notice)
    assert blocks() == [("12:00", "17:00", 1)]


def test_an_undated_response_is_in_no_block(home):
    home.session(1, assistant("x", timestamp=None))
    assert pluck("block", get("usage", "--by", "block")) == [None]
    assert "(unknown)" in screen("usage", "--by", "block")


def test_an_unknown_model_is_named_and_can_be_priced(home, scratch):
    home.session(1, assistant("x", model="claude-opus-9", usage=used(10**6)), assistant("y"))
    done = run("usage", "--fields", "cost_usd,unpriced_models")
    assert (done.out, "no price for claude-opus-9" in done.err) == ("-\tclaude-opus-9\n", True)
    assert "total" in screen("usage")
    own = scratch / ".config/claudefs/prices.json"
    own.parent.mkdir(parents=True)
    own.write_text(
        '{"claude-opus-9": {"input": 1, "output": 2}, "sonnet-4.6": {"input": 0, "output": 0}}'
    )
    assert get("usage")[0]["cost_usd"] == 2
    own.write_text('{"claude-opus-9": {"inptu": 1}}')
    assert "did you mean input" in run("usage", status=2).err


def test_any_providers_name_for_a_model_finds_its_price():
    names = (
        "claude-3-5-haiku-20241022",
        "claude-opus-4-20250514",
        "claude-opus-4-6[1m]",
        "claude-opus-4-10",
    )
    assert list(map(short_name, names)) == ["haiku-3.5", "opus-4", "opus-4.6", "claude-opus-4-10"]


@pytest.mark.parametrize("provider", ["anthropic", "aws"])
def test_the_table_agrees_with_genai_prices(provider):
    peer, compared = need_module("genai_prices.data"), set()
    (seller,) = (each for each in peer.data.providers if each.id == provider)
    for theirs in seller.models:
        model = theirs.id.replace("regional.", "us.")
        # Claude Code never ran on Claude 1 or 2, and Bedrock has no cache for these two.
        if "claude" not in model or re.search(r"claude-(v1|2)|\.claude-3-(haiku|opus)", model):
            continue
        price = Prices().of(model)
        assert price, model
        compared.add(short_name(model))
        # It lacks some tiers on Bedrock, and the fast mode that Opus 4.6 and 4.7 once had.
        is_direct = provider == "anthropic"
        sizes = (1000, 150_000, 300_000) if is_direct else (1000,)
        has_fast = is_direct and short_name(model) not in ("opus-4.6", "opus-4.7")
        for fresh, fast, day in product(sizes, {False, has_fast}, ("2026-03-01", AS_OF)):
            hourly = 5000 if is_direct else 0
            tokens = peer.Usage(
                input_tokens=fresh + 50_000,
                cache_write_tokens=20_000,
                cache_write_1h_tokens=hourly,
                cache_read_tokens=30_000,
                output_tokens=400,
            )
            expected = theirs.calc_price(
                tokens,
                seller,
                genai_request_timestamp=datetime.fromisoformat(day).replace(tzinfo=UTC),
                price_context={"speed": "fast"} if fast else None,
            )
            over = (fresh + 50_000 - 1) // PROMPT_STEP * PROMPT_STEP
            used = Charge(
                day, None, None, model, fast, False, over, 1, fresh, 400, 20_000, hourly, 30_000
            )
            assert price.cost(used) == pytest.approx(float(expected.total_price)), used
    unlisted = {"mythos-5", "mythos-5.1", *(("haiku-3", "opus-3") if provider == "aws" else ())}
    assert BUILT_IN.keys() - compared <= unlisted


@pytest.mark.parametrize("count", [7, 7.0, "7"])
@pytest.mark.parametrize("odd", [{}, {"cwd": []}])
def test_a_count_that_another_tool_saved_as_text_or_with_a_point_counts(home, count, odd):
    home.session(1, assistant("null", usage={"output_tokens": count}, gitBranch="null", **odd))
    assert pluck("output_tokens", get("usage")) == [7]
    assert pluck("branch", get("sessions")) == pluck("text", get("cat", sid(1))) == ["null"]
