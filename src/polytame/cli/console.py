"""What reaches the terminal: results on standard output, all else on standard error."""

import contextlib
import io
import re
import sys
from collections.abc import Sequence
from typing import Any

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def show(text: str, end: str = "\n") -> None:
    """Print a result."""
    print(harmless(text), end=end, flush=True)


def show_json(result: dict[str, Any]) -> None:
    """Print one strict JSON object, in ASCII."""
    import json

    print(json.dumps(result, allow_nan=False), flush=True)


def tell(message: str) -> None:
    """Print a refusal, a warning or a note as one line."""
    if sys.stderr:
        with contextlib.suppress(OSError):
            line = " ".join(message.split("\n"))
            print(f"polytame: {harmless(line)}", file=sys.stderr, flush=True)


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name[:60]!r}" for name in names[:most]) + more


def redirect_as_utf8() -> None:
    """A file or a pipe must not get the code page of the console, which lacks most characters."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def escape_what_cannot_be_printed() -> None:
    """Let a console that lacks a character show its code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
