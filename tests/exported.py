"""Exported Python and C, as functions to call."""

import ctypes
import shutil
import subprocess

import pytest

AWKWARD = 'a"b\'c\n*/ /* --\r??/\n\\end{x} %$#&_^~\t°\u202e coding: hex """\\'


def python_function(fit, name="curve"):
    names = {}
    exec(compile(fit.export("python", name=name).encode(), "export", "exec"), names)
    return names[name]


def compiled(functions, folder):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    (folder / "curves.c").write_text("".join(functions), encoding="utf-8")
    flags = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wmissing-prototypes -Werror"
    command = f"gcc {flags} -O1 -shared -fPIC curves.c -o curves.so -lm"
    subprocess.run(command.split(), cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "curves.so"))
