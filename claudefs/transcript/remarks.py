"""What a person says in a dialog: words with an approval or a refusal, and answers to questions.

The client stores these inside a tool's result, or beside it. They are prompts all the same.
"""

from collections.abc import Iterator

from claudefs.base.codec import as_list, as_object, as_text
from claudefs.model.events import ANSWER, FEEDBACK, Event
from claudefs.transcript.content import joined
from claudefs.transcript.records import Outcome, Record

_REFUSALS = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action right now",
    "Permission for this tool use was denied",
    "[Request interrupted by user for tool use]",
)
_ANSWERS = (
    'User has answered your questions: "',
    'The user answered: "',
    'Your questions have been answered: "',
)
_BEFORE_WORDS = "he user said:\n"
_TO_CLARIFY = "The user wants to clarify these questions."  # the client says it in their place
# What the client adds for the model after the person's words.
_AFTER_WORDS = ("\n\n<system-reminder>", "\n\nNote: The user's next message may contain")


def is_refusal(result: Event) -> bool:
    """Whether a result says that a person did not allow the call, or did not let it finish."""
    return result.is_error and result.text.startswith(_REFUSALS)


def feedback(words: str) -> Event:
    return Event(kind="prompt", text=words, subtype=FEEDBACK)


def refusal_words(record: Record, results: list[Event]) -> str:
    """What the person typed when they refused one of the record's calls, if anything."""
    failed = [result for result in results if result.is_error]
    if not failed:
        return ""
    if typed := record.user_feedback:
        return "" if typed.startswith(_TO_CLARIFY) else typed
    said = []
    for result in filter(is_refusal, failed):
        words = result.text.partition(_BEFORE_WORDS)[2]
        for addition in _AFTER_WORDS:
            words = words.partition(addition)[0]
        if not words.startswith(_TO_CLARIFY):
            said.append(words.strip())
    return joined(*dict.fromkeys(said), separator="\n")


def answers(record: Record, results: list[Event]) -> list[Event]:
    """An event for each question that the record answers. Its `input` has the question."""
    if record.outcome is None:  # as in the files of some clients' subagents
        outcome = {"answers": dict(pair for each in results for pair in _quoted_answers(each))}
    elif type(record.outcome) is Outcome and record.outcome.answers is not None:
        outcome = record.get("toolUseResult")
    else:
        return []
    events = []
    for question, chosen in as_object(outcome["answers"]).items():
        text = joined(chosen, *as_list(chosen), separator="\n")
        annotation = as_object(as_object(outcome.get("annotations")).get(question))
        # Typed words are stored as notes, and again as the answer or as its end.
        if (notes := as_text(annotation.get("notes"))) and not _ends_with(text, notes):
            text = joined(text, notes, separator="\n")
        if text:
            events.append(
                Event(kind="prompt", text=text, subtype=ANSWER, input={"question": question})
            )
    if (instead := as_text(outcome.get("response"))) and all(instead != e.text for e in events):
        events.append(Event(kind="prompt", text=instead, subtype=ANSWER))
    return events


def _ends_with(answer: str, notes: str) -> bool:
    """Whether the notes are the whole answer, or what follows the options that were ticked."""
    return f"\n{answer.strip()}".endswith((f"\n{notes.strip()}", f", {notes.strip()}"))


def _quoted_answers(result: Event) -> Iterator[tuple[str, str]]:
    """The questions and answers as the model is told them: `"Which?"="This", "Why?"="So".`"""
    if result.text.startswith(_ANSWERS):
        listed = result.text.partition('"')[2].rpartition('"')[0]
        question, *rest = listed.split('"="')
        for piece in rest[:-1]:
            answer, _, following = piece.rpartition('", "')
            yield question, answer
            question = following
        if rest:
            yield question, rest[-1]


def question_of(event: Event) -> str | None:
    """The question that an answer answers."""
    return as_text(as_object(event.input).get("question")) if event.subtype == ANSWER else None
