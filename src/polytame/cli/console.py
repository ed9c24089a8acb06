"""What reaches the terminal: results on standard output, all else on standard error."""

import contextlib
import io
import re
import sys
from collections.abc import Sequence
from typing import Any

_OPTIONS = (
    "name tolerance "
    "alpha basis date_order decimal degree digits domain encoding exact extrapolate header loss na "
    "order penalty separator shape shape_method bounds sheet sigma skip terms weight weights x y "
    "kind unsolved within by categorical exposure family interactions"
)
# The first choice passes over quoted text, which is the user's own.
_KEYWORD = re.compile(
    r"""(?<![\w=])(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
    rf"""|(?<![\w-])(?P<name>{_OPTIONS.replace(" ", "|")})="""
    r"""(?P<value>"[^"]*"|'[^']*'|\[[^\]]*\]|\([^)]*\)|)"""
)
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def reworded(message: str) -> str:
    """Write the library's keyword arguments as options.

    Examples
    --------
    >>> reworded('Use degree=2, terms=[0, 2] or date_order="dmy".')
    'Use --degree 2, --terms 0,2 or --date-order dmy.'
    """

    def as_option(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        value = match["value"]
        if value.startswith(("[", "(")):
            value = value[1:-1].replace(", ", "," if value[0] == "[" else " ")
        elif value[1:-1].isalnum():
            value = value[1:-1]
        return f"--{match['name'].replace('_', '-')} {value}"

    return _KEYWORD.sub(as_option, message).replace("--exact True", "--exact")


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
            line = " ".join(reworded(message).split("\n"))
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
