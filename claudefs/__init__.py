"""Read and write the files that Claude Code keeps on disk.

The names here are the library's whole public interface. Each is imported on first use,
so that a command pays only for what it needs.
"""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from claudefs.errors import ClaudefsError as ClaudefsError

_EXPORTS = {
    "errors": "ClaudefsError",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'claudefs' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"claudefs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
