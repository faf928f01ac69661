"""The error that names a fault in what a user gave us."""

import importlib
from types import ModuleType


class EquisvmError(ValueError):
    """A file, label or option cannot be used. The message is one line: the cause and the way out."""


class EquisvmWarning(UserWarning):
    """Something about the input or the result that the user should know. The command prints it as a line."""


class PassedOverWarning(EquisvmWarning):
    """Files that may be images were not searched."""


def some_of(items: list[str], shown: int = 3) -> str:
    """The first few of a list that may be too long for a message."""
    rest = f"; and {len(items) - shown} more" if len(items) > shown else ""
    return "; ".join(items[:shown]) + rest


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EquisvmError(
            f"{purpose} needs {module.partition('.')[0]}. "
            f'Install it from the equisvm checkout with: pip install ".[{extra}]"'
        ) from error


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
