"""Which entry of an inbox a delivery in a transcript stands for."""

import pytest
from support.build import at

from claudefs.teams.mail.inbox import Deduplicator, make_message, merge_mail


def message(source, to, timestamp):
    made = make_message("crew", to, "ci", "ping")
    made.source, made.timestamp = source, timestamp
    return made


@pytest.mark.parametrize(
    ("to", "second", "are_one"),
    [("qa", 6, True), (None, 6, True), ("qa", 4, False), ("x", 6, False)],
)
def test_a_pair_is_found_whichever_shows_first_and_only_once(to, second, are_one):
    pair = message("file", "qa", at(5)), message("transcript", to, at(second))
    for first, then in (pair, pair[::-1]):
        deduplicator = Deduplicator(limit=10)
        news = [deduplicator.is_new(each) for each in (first, then, then)]
        assert news == [True, not are_one, True]


def test_a_limit_forgets_the_oldest_messages():
    deduplicator = Deduplicator(limit=2)
    for second in (1, 5, 6):
        deduplicator.is_new(message("file", "qa", at(second)))
    assert not deduplicator.take_partner(message("transcript", "qa", at(2)))
    assert deduplicator.take_partner(message("transcript", "qa", at(5)))
    for text in ("other", "words"):
        deduplicator.is_new(make_message("crew", "qa", "ci", text))
    assert not deduplicator.take_partner(message("transcript", "qa", at(7)))


def test_many_messages_with_one_text_take_few_comparisons():
    class Time(str):
        comparisons = 0

        def __lt__(self, other):
            Time.comparisons += 1
            return str(self) < str(other)

        def __gt__(self, other):
            return other < self

    entries = [message("file", "qa", Time(at(2000 + second))) for second in range(2000)]
    deliveries = [message("transcript", "qa", Time(at(second))) for second in range(3000)]
    assert merge_mail(entries, deliveries) == entries + deliveries[:2000]
    assert 0 < Time.comparisons < 20 * 5000
