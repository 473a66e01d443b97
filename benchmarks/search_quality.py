"""Measure how often `search` finds a session from words of different messages in it.

Run it on any root: python -m benchmarks.search_quality ROOT
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import claudefs

_WORDS_A_QUERY = 3

# The words of each of a session's prompts and replies, by the session's id.
_Messages = dict[str, list[set[str]]]


def read_messages(root: claudefs.Root, shortest: int) -> _Messages:
    word = re.compile(rf"\b[a-z]{{{shortest},}}\b")
    listed = {session.id for session in claudefs.list_sessions(root)}
    wanted = claudefs.EventFilter(kinds=["prompt", "reply"], subagents=False)
    messages: _Messages = defaultdict(list)
    for event in claudefs.read_events(root, wanted=wanted):
        if event.session_id and event.session_id in listed:
            messages[event.session_id].append(set(word.findall(event.text.lower())))
    return messages


def queries(messages: _Messages, most_common: float, seed: int) -> Iterator[tuple[str, list[str]]]:
    """A query for each session: one word at random from each of three messages at random.

    A word is not drawn if more than the share `most_common` of the sessions have it.
    """
    chance = random.Random(seed)
    sessions_with = Counter(word for each in messages.values() for word in set().union(*each))
    limit = max(most_common * len(messages), 1)
    for session_id, said in sorted(messages.items()):
        words: list[str] = []
        for message in chance.sample(said, len(said)):
            fit = sorted(w for w in message if sessions_with[w] <= limit and w not in words)
            if fit:
                words.append(chance.choice(fit))
            if len(words) == _WORDS_A_QUERY:
                yield session_id, words
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--letters", type=int, default=4, help="the fewest in a word")
    args = parser.parse_args()
    root = claudefs.Root(args.root, must_exist=True)
    messages = read_messages(root, args.letters)
    print("| Words that are in at most | Queries | First | In the first five |\n|---|--:|--:|--:|")
    for share in (0.05, 0.1, 0.25, 0.5, 1):
        asked = first = near = 0
        for session_id, words in queries(messages, share, args.seed):
            found = [result.id for result in claudefs.search(root, words, limit=5)]
            asked += 1
            first += found[:1].count(session_id)
            near += found.count(session_id)
        if asked:
            print(
                f"| {share:.0%} of sessions | {asked} | {first / asked:.0%} | {near / asked:.0%} |"
            )


if __name__ == "__main__":
    main()
