"""The names of functions, columns and cells, and the labels that source text can hold."""

import builtins
import ctypes.util
import functools
import keyword
import re
import sys
from collections.abc import Sequence

from polytame.errors import InputError, Option

Name = str | Sequence[str] | None

_PYTHON_WORDS = re.compile(
    "|".join([*keyword.kwlist, *dir(builtins), "bisect|math|numbers|numpy|__.*__"])
)
# Keywords, macros and types. Functions are looked up in the library itself.
_C_WORDS = re.compile(
    "_.*|.*_t|auto|break|case|char|const(expr)?|continue|default|do|double|else|enum|extern|float|"
    "for|goto|if|inline|int|long|register|restrict|return|short|(un)?signed|(size|align|offset)of|"
    "static|struct|switch|typedef|typeof(_unqual)?|union|void|volatile|while|asm|bool|true|false|"
    "alignas|nullptr|thread_local|(static_)?assert|main|linux|unix|errno|NULL|EOF|FILE|I|complex|"
    "va_.*|alloca|at(_quick_)?exit|crypt|NAN|INFINITY|HUGE_VAL.*|(FP|M|MATH)_[A-Z0-9_]+|"
    "(U?INT|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC).*_(MIN|MAX|C|WIDTH)|fpclassify|signbit|"
    "is(finite|inf|nan|normal|unordered|(greater|less)(equal)?|lessgreater)|math_errhandling"
)


def holders(name: Name, defaults: list[str], kind: str) -> list[str]:
    """The column or cell that holds each input."""
    names = defaults if name is None else [name] if isinstance(name, str) else list(name)
    if len(names) != len(defaults):
        raise InputError(
            Option("name"),
            f" must give one {kind} for each of the model's inputs, in order. "
            f"That is {len(defaults)}, not {len(names)}.",
        )
    return names


def checked_label(label: str, language: str) -> str:
    if re.search("[\0\ud800-\udfff]", label):
        raise InputError(
            f"{language} cannot hold the label {label!r:.60}. Mend it and fit again, "
            "or export Python."
        )
    return label


def function_name(name: Name, language: str) -> str:
    if name is None:
        return "curve"
    if not isinstance(name, str):
        raise InputError(Option("name"), f" must be one word, for the {language} function.")
    is_taken = _PYTHON_WORDS.fullmatch if language == "Python" else _is_taken_in_c
    if not (name.isascii() and name.isidentifier()) or is_taken(name):
        raise InputError(
            f"{name!r:.60} cannot name a {language} function. Give a word of ASCII letters, digits "
            "and _ that is not in use there, such as ",
            Option("name", "calibration"),
            ".",
        )
    return name


def _is_taken_in_c(name: str) -> bool:
    """A function named as one of the library's replaces it in the whole program, silently."""
    return bool(_C_WORDS.fullmatch(name)) or any(hasattr(part, name) for part in _c_library())


@functools.cache
def _c_library() -> list[ctypes.CDLL]:
    parts = ["ucrtbase"] if sys.platform == "win32" else ["c", "m"]
    return [ctypes.CDLL(ctypes.util.find_library(part)) for part in parts]
