"""The compile cache, on a tiny package that is edited, damaged and moved between runs."""

import os
import shutil
import subprocess
import sys

import pytest

KERNEL = "from polytame.kernels.compiled import inline, kernel\n"
FILES = {
    "__init__.py": "",
    "constants.py": "STEP = 1.0\n",
    "deep/__init__.py": "",
    "deep/machine.py": """from numba.extending import intrinsic
@intrinsic
def combine(context, a, b):
    return a(a, b), lambda context, builder, signature, values: builder.fadd(*values)
""",
    "deep/callee.py": f"""{KERNEL}from tiny.constants import (
    STEP,
)
from tiny.deep import machine as m
@inline
def step(x):
    return m.combine(x, STEP) * 2
""",
    "caller.py": f"{KERNEL}from tiny.deep.callee import step\n@kernel\ndef f(x): return step(x)\n",
    "apart.py": f"{KERNEL}@kernel\ndef g(x): return -x\n",
}
RUN = """
from tiny.caller import f
from tiny.apart import g
print(f(5.0), g(5.0), *[h.__name__ for h in (f, g) if h.stats.cache_misses])
"""


class Package:
    def __init__(self, folder):
        self.folder = folder

    def run(self, script=RUN):
        """The two results, and the names of the kernels that had to be compiled."""
        settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", script]
        done = subprocess.run(
            command, cwd=self.folder.parent, env=settings, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def edit(self, name, old, new):
        """Keeps the size and the time of modification, as an installer may."""
        path = self.folder / name
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def entries(self):
        return sorted(self.folder.rglob("*.nbc"))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled") / "tiny"
    (folder / "deep").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    assert Package(folder).run() == "12.0 -5.0 f g"
    return folder


@pytest.fixture
def package(compiled, tmp_path):
    return Package(shutil.copytree(compiled, tmp_path / "tiny"))


@pytest.mark.parametrize(
    ("name", "old", "new", "value"),
    [
        ("deep/callee.py", "* 2", "* 3", 18.0),
        ("constants.py", "1.0", "2.0", 14.0),
        ("deep/machine.py", "fadd", "fsub", 8.0),
    ],
)
def test_a_change_recompiles_the_kernels_that_depend_on_it(package, name, old, new, value):
    package.edit(name, old, new)
    assert package.run() == f"{value} -5.0 f"
    assert len(package.entries()) == 2


def test_a_moved_kernel_leaves_nothing_behind(package):
    (package.folder / "apart.py").rename(package.folder / "deep/apart.py")
    assert package.run(RUN.replace("tiny.apart", "tiny.deep.apart")) == "12.0 -5.0 g"
    assert len(package.entries()) == 2


def test_a_process_that_outlives_an_upgrade_saves_no_old_code(package):
    upgrade = """
import pathlib, time, polytame, tiny.constants
time.sleep(0.05)
pathlib.Path(tiny.constants.__file__).write_text("STEP = 2.0")
"""
    assert package.run(upgrade + RUN) == "12.0 -5.0 f"
    assert package.run() == "14.0 -5.0 f"


def test_damaged_entries_are_replaced(package):
    cut, flipped = package.entries()
    cut.write_bytes(cut.read_bytes()[:500])
    content = bytearray(flipped.read_bytes())
    content[400] ^= 1
    flipped.write_bytes(content)
    assert package.run() == "12.0 -5.0 f g"
    assert package.run() == "12.0 -5.0"


def test_a_read_only_package_uses_the_users_cache(package, tmp_path, monkeypatch):
    shutil.rmtree(package.folder / "__pycache__")
    (package.folder / "__pycache__").touch()  # which stops even root from writing there
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    assert package.run() == "12.0 -5.0 f g"
    assert package.run() == "12.0 -5.0"
    assert len(list((tmp_path / "user").rglob("*.nbc"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's cap on the size of files")
def test_entries_that_cannot_be_written_are_done_without(package):
    blocked, absent = package.entries()
    blocked.unlink()
    blocked.mkdir()
    absent.unlink()
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert package.run(full_disk + RUN) == "12.0 -5.0 f g"
