"""Which program a shell command is run for.

It is the first one that does more than prepare for another, as `cd` and `sudo` do, or else the
first of all.
"""

import re
from collections import deque
from collections.abc import Iterator

_LONGEST_COMMAND = 4000
_NESTED = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_WORD = (
    rf"""(?:[$=]{_NESTED}|[^\s;&|()<>'"`\\]|\\.|'[^']*+'|`[^`]*+`"""
    rf"""|"(?:\${_NESTED}|[^"\\]|\\[\s\S])*+")++"""
)
# What ends a command, or a word. Comments, joined lines, tests, sums and redirections are neither.
_TOKEN = (
    rf"#.*|\\\r?\n|\[\[ .*? \]\]|(?=\(\(){_NESTED}|[0-9&]?[<>]+&? *(?:{_WORD})?"
    rf"|([;&|()\n])|({_WORD})"
)
_PLAIN_START = re.compile(r"([a-z][\w.-]{0,63})(?: (?!\()|$)")
_PROGRAM = r"(?:.*[/\\])?(\w[\w.+-]{0,63})"
# These stand before a program, each with its options that take a value.
_PREFIXES = {
    "sudo": "ugCDhpRTU", "doas": "u", "env": "uC", "timeout": "ks", "nice": "n", "time": "fo",
    "exec": "a", "stdbuf": "ioe", "nohup": "", "command": "", "builtin": "", "if": "", "then": "",
    "else": "", "elif": "", "while": "", "until": "", "do": "", "!": "", "{": "",
}  # fmt: skip
_SYNTAX = frozenset({"for", "done", "fi", "case", "esac", "function", "break", "continue"})
_PREPARING = frozenset({
    "cd", "pushd", "popd", "Set-Location", "export", "unset", "local", "declare", "set", "shopt",
    "source", "eval", "trap", "read", "echo", "printf", "sleep", "test", "true", "false", "exit",
    "date", "pwd", "mktemp", "seq", "basename", "dirname", "realpath",
})  # fmt: skip
_PASSED_OVER = _SYNTAX | _PREPARING | _PREFIXES.keys()


def program_of(command: str) -> str | None:
    """The program's name, without its directory."""
    if (plain := _PLAIN_START.match(command)) and plain[1] not in _PASSED_OVER:
        return plain[1]  # as for most commands
    scripts, variables = deque([_commands(command[:_LONGEST_COMMAND])]), dict[str, str]()
    first = None
    while scripts:
        if (words := next(scripts[0], None)) is None:
            scripts.popleft()
            continue
        name = _program(words, variables)
        if name and name not in _PASSED_OVER:
            return name
        first = first or (None if name in _SYNTAX else name)
        # What is run for a variable's value takes its turn. What is run for an argument comes last.
        inner = map(_commands, re.findall(rf"\$(?!\(\()({_NESTED})", " ".join(words)))
        if name:
            scripts += inner
        else:
            scripts.extendleft(reversed(list(inner)))
    return first


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each simple command, up to the text of a here-document."""
    words: list[str] = []
    has_document = False
    for token in re.finditer(_TOKEN, script):
        has_document = has_document or bool(re.match("<<(?!<)", token[0]))
        if token[2]:
            words.append(token[2])
        elif token[1] == "\n" and has_document:
            break
        elif token[1]:
            yield words
            words = []
    yield words


def _program(words: list[str], variables: dict[str, str]) -> str | None:
    """What a simple command runs. Its assignments go into `variables`, which may name a program."""
    rest, prefix = (re.sub("[\"']", "", word) for word in words), None
    for word in rest:
        if assigned := re.match(r"(\w+)\+?=(.*)", word):
            variables[assigned[1]] = assigned[2]
        elif word in _PREFIXES:
            prefix = word
        elif prefix == "command" and word in ("-v", "-V"):  # which only looks a program up
            break
        elif prefix and re.fullmatch("-.*|[0-9.]+[smhd]?", word):
            if word[0] == "-" and word[-1] in _PREFIXES[prefix]:
                next(rest, None)
        else:
            if variable := re.fullmatch(r"\$\{?(\w+)\}?", word):
                word = variables.get(variable[1], "").partition(" ")[0]
            named = re.fullmatch(_PROGRAM, word)
            return named[1] if named else None
    return prefix if prefix in ("env", "command") else None
