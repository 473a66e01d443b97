"""Colours, by name. They are the terminal's own sixteen, so that its theme decides."""

_CODES = {
    "bold": "1", "dim": "2", "italic": "3", "red": "31", "green": "32", "yellow": "33",
    "blue": "34", "magenta": "35", "cyan": "36",
    # Teammates' colours, as the client names them.
    "purple": "35", "pink": "95", "orange": "91",
}  # fmt: skip


def paint(text: str, style: str) -> str:
    codes = ";".join(_CODES[name] for name in style.split() if name in _CODES)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes and text else text


def plain(text: str, style: str) -> str:
    return text
