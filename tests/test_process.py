"""A child that is forked while another thread holds a lock can still do that thread's work."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

FORK = """
import os, signal, sys, threading, time
import polytame as pt
{setup}
signal.alarm(200)
thread = threading.Thread(target=work)
thread.start()
while not ({moment}):
    time.sleep(0.001)
if not (child := os.fork()):
    signal.alarm(200)
    work()
    os._exit(0)
thread.join()
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
FIT = "def work(): assert round(pt.fit([0, 1] * 10**5, [1, 3] * 10**5, 1)(3)) == 7"
COMPILE = """
from numba.core.compiler_lock import global_compiler_lock
from polytame.kernels.compiled import kernel
double = kernel(lambda x: 2 * x)
def work(): assert double(2.0) == 4
"""
PROPERTY = """
import functools
entered = []
class Slow:
    @functools.cached_property
    def value(self):
        entered.append(True)
        time.sleep(0.3)
pt.errors.Slow = Slow
def work(): Slow().value
"""


@pytest.mark.parametrize(
    ("setup", "moment"),
    [
        (FIT, "'numpy' in sys.modules"),
        (FIT, "'numba.np.arraymath' in sys.modules or not thread.is_alive()"),
        (COMPILE, "'owner=0' not in repr(global_compiler_lock._lock) or not thread.is_alive()"),
        (PROPERTY, "entered"),
    ],
    ids=["importing", "loading kernels", "compiling", "in a cached property"],
)
def test_a_child_does_not_hang(setup, moment):
    script = FORK.format(setup=setup, moment=moment)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
