"""Fresh interpreters, for tests that could hang or crash, or that need drivers not yet started."""

import functools
import os
import pickle
import signal
import subprocess
import sys
import traceback
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIMIT_SECONDS = 300

_CHILD = """
import faulthandler, importlib, pickle, sys, warnings
sys.path[:0] = sys.argv[1:3]
faulthandler.dump_traceback_later(float(sys.argv[3]))
test = getattr(importlib.import_module(sys.argv[4]), sys.argv[5])
warnings.simplefilter("error")
warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
test.__wrapped__(**pickle.load(sys.stdin.buffer))
"""


def python(*arguments, stdin=b"", **environment):
    """Run Python to its end, and return (exit code, stdout, stderr). None unsets a variable."""
    variables = {k: str(v) for k, v in (os.environ | environment).items() if v is not None}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=variables,
        start_new_session=True,
    ) as child:
        try:
            out, err = child.communicate(stdin, timeout=LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            out, err = child.communicate()
            err += b"\nhung"
    return child.returncode, out.decode(), err.decode()


def alone(test):
    """Run the test's body in a fresh interpreter, which must exit cleanly and write no errors.

    The arguments are pickled. Warnings are errors.
    """

    @functools.wraps(test)
    def run(**arguments):
        folder = Path(sys.modules[test.__module__].__file__).parent
        where = (HERE, folder, LIMIT_SECONDS - 5, test.__module__, test.__name__)
        # What malloc caches for each of a driver's threads would count as leaked.
        uncached = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        code, _, err = python("-c", _CHILD, *where, stdin=pickle.dumps(arguments), **uncached)
        assert not err, err
        assert code == 0

    return run


def in_forked_child(function, *arguments):
    """Fork, and return what `function` returns there."""
    read_end, write_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.write(write_end, pickle.dumps(function(*arguments)))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        answer = pipe.read()
    assert os.waitpid(pid, 0)[1] == 0
    return pickle.loads(answer)
