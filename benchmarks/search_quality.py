"""Measure how often `search` finds a session from three of its words, drawn in several ways.

Run it on any root: python -m benchmarks.search_quality ROOT
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from math import log, prod

import claudefs

_WORDS_A_QUERY = 3
_NEAR = 5
_Query = tuple[str, list[str]]  # a session's id, and words from it


@dataclass
class Said:
    """The words of a session's title, of each of its prompts, and of each prompt and reply."""

    title: list[str] = field(default_factory=list)
    prompts: list[list[str]] = field(default_factory=list)
    messages: list[list[str]] = field(default_factory=list)


def words_in(text: str) -> list[str]:
    return sorted(set(re.findall(r"\b[a-z]{4,}\b", text.lower())))


def read_sessions(root: claudefs.Root) -> dict[str, Said]:
    sessions = {each.id: Said(words_in(each.title)) for each in claudefs.list_sessions(root)}
    wanted = claudefs.EventFilter(kinds=["prompt", "reply"], subagents=False)
    for event in claudefs.read_events(root, wanted=wanted):
        if (said := sessions.get(event.session_id or "")) and (words := words_in(event.text)):
            said.messages.append(words)
            if event.kind == "prompt":
                said.prompts.append(words)
    return sessions


def draw(
    chance: random.Random, texts: list[list[str]], weight: Callable[[str], float] = lambda _: 1
) -> list[str]:
    """One word from each of three texts, as likely as its weight says. There may be too few."""
    words: list[str] = []
    for text in chance.sample(texts, len(texts)):
        if fit := [word for word in text if word not in words and weight(word) > 0]:
            words += chance.choices(fit, [weight(word) for word in fit])
    return words[:_WORDS_A_QUERY]


def ways_to_draw(
    sessions: dict[str, Said], chance: random.Random
) -> dict[str, Callable[[Said], list[str]]]:
    having = Counter(word for said in sessions.values() for word in set().union(*said.messages))

    def rarity(word: str) -> float:
        return log(len(sessions) / having[word])

    def with_title(said: Said) -> list[str]:
        first = draw(chance, [said.title])
        others = draw(chance, said.messages, lambda word: word not in first)
        return first + others[:2]

    return {
        "Any words": lambda said: draw(chance, said.messages),
        "Words of six letters or more": lambda said: draw(
            chance, said.messages, lambda word: len(word) >= 6
        ),
        "Words that at most half of the sessions have": lambda said: draw(
            chance, said.messages, lambda word: having[word] <= len(sessions) / 2
        ),
        "Any words, the rarer the likelier": lambda said: draw(chance, said.messages, rarity),
        "Any words of prompts": lambda said: draw(chance, said.prompts),
        "One word of the title, and any two": with_title,
        "Three words of the title": lambda said: draw(chance, [said.title] * _WORDS_A_QUERY),
    }


def places_by_search(root: claudefs.Root, queries: list[_Query]) -> list[int]:
    """For each query, how many sessions come before its own, up to five."""
    places = []
    for session_id, words in queries:
        found = [result.id for result in claudefs.search(root, words, limit=_NEAR)]
        places.append(found.index(session_id) if session_id in found else _NEAR)
    return places


def best_places(sessions: dict[str, Said], queries: list[_Query]) -> list[int]:
    """The places by how likely each session is to give a query of any words.

    This ranking knows how those queries are drawn, so that none can expect to do much better.
    """
    chances: dict[str, defaultdict[str, float]] = {name: defaultdict(float) for name in sessions}
    for name, said in sessions.items():
        for message in said.messages:
            for word in message:
                chances[name][word] += 1 / len(message) / len(said.messages)
    places = []
    for session_id, words in queries:
        likely = {name: prod(chances[name][word] for word in words) for name in sessions}
        places.append(sum(1 for other in likely.values() if other > likely[session_id]))
    return places


def print_row(name: str, places: list[int]) -> None:
    if places:
        first, near = places.count(0), sum(1 for place in places if place < _NEAR)
        print(f"| {name} | {len(places)} | {first / len(places):.0%} | {near / len(places):.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="of queries for each session")
    parser.add_argument(
        "--half", choices=["tuning", "testing"], help="look for only every second session"
    )
    args = parser.parse_args()
    root = claudefs.Root(args.root, must_exist=True)
    sessions = read_sessions(root)
    ids = sorted(sessions)
    sought = {"tuning": ids[::2], "testing": ids[1::2]}.get(args.half, ids) * args.rounds
    print("| Query | Queries | First | In the first five |\n|---|--:|--:|--:|")
    for name, way in ways_to_draw(sessions, random.Random(args.seed)).items():
        drawn = [(session_id, way(sessions[session_id])) for session_id in sought]
        queries = [query for query in drawn if len(query[1]) == _WORDS_A_QUERY]
        print_row(name, places_by_search(root, queries))
        if name == "Any words":
            print_row("The same, by the best possible ranking", best_places(sessions, queries))


if __name__ == "__main__":
    main()
