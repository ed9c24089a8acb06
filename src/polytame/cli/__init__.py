"""The `polytame` command.

Each command is a module in `commands/`, listed in `COMMANDS`. It imports NumPy and the library
inside its `run`, so that help comes at once.
"""

import argparse
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence

import polytame
from polytame.cli import console, messages
from polytame.cli.parser import Parser, UsageError
from polytame.errors import PolytameError, PolytameWarning

COMMANDS = {
    "fit": "Fit a curve, one for each group, or an additive model to a table.",
    "predict": "Evaluate a saved model at new x values.",
    "invert": "Find the x behind new readings, with intervals.",
    "export": "Write a saved model as Python, C, Excel, SQL or LaTeX.",
    "approximate": "Find the minimax polynomial of a formula over an interval.",
    "taylor": "Find the Taylor coefficients of a formula.",
    "study": "Measure how the basis, the degree and the arithmetic change a fit.",
}

# Exit statuses; the last two are the shell's for SIGINT and SIGPIPE.
_REFUSED, _MISUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's own, and return the exit status."""
    if argv is not None:
        return _guarded(argv)
    # Numba's import makes so many lasting objects that searching them for cycles, now and at
    # exit, is a large part of a short run.
    gc.disable()
    console.escape_what_cannot_be_printed()
    status = _guarded(sys.argv[1:])
    if status and sys.stdout:
        # Output that could not be written would fail again, noisily, at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    return status


def _guarded(argv: Sequence[str]) -> int:
    arguments = argparse.Namespace()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        console.tell(f"warning: {messages.worded_warning(message, arguments)}")

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", PolytameWarning)
            warnings.showwarning = show_warning
            _run(argv, arguments)
        return 0
    except PolytameError as error:
        status = _MISUSED if isinstance(error, UsageError) else _REFUSED
        message = messages.worded(error.message, arguments)
    except BrokenPipeError:
        return _PIPE_CLOSED
    except OSError as error:
        status, message = _REFUSED, f"Cannot read or write: {error.strerror or error}."
    except MemoryError:
        status, message = _REFUSED, "There is not enough memory. Use fewer rows or a lower degree."
    except KeyboardInterrupt:
        status, message = _INTERRUPTED, "Interrupted."
    console.tell(message)
    return status


def _run(argv: Sequence[str], arguments: argparse.Namespace) -> None:
    try:
        name = _main_parser().parse_args(argv[:1] or ["--help"]).command
        command = importlib.import_module(f"polytame.cli.commands.{name}")
        parser = Parser(f"polytame {name}", description=COMMANDS[name])
        command.add_arguments(parser)
        parser.parse_intermixed_args(argv[1:], arguments)
    except SystemExit:  # argparse has printed the help or the version
        console.show("", end="")
        return
    command.run(arguments)


def _main_parser() -> Parser:
    listing = "\n".join(f"  {name:<13}{purpose}" for name, purpose in COMMANDS.items())
    parser = Parser(
        "polytame",
        description=f"Polynomial regression that you can trust.\n\ncommands:\n{listing}",
        epilog="polytame COMMAND --help lists a command's options.",
        usage="polytame COMMAND ...",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"polytame {polytame.__version__}")
    return parser
