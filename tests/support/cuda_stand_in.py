"""Puts cuda_stand_in.c in the place of CUDA's driver and of NVRTC, for a fresh process."""

import contextlib
import ctypes
import os
import sys
from types import SimpleNamespace


class StandIn:
    """The library's integers are its attributes."""

    def __init__(self, path, cache):
        usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        os.environ.setdefault("POCL_CACHE_DIR", f"{usual}/pocl/kcache")  # PoCL's stays where it is.
        os.environ["XDG_CACHE_HOME"] = str(cache)
        vars(self)["library"] = ctypes.CDLL(str(path))  # It has the driver's name from here on.
        found = SimpleNamespace(abs_path=str(path))
        sys.modules["cuda.pathfinder"] = SimpleNamespace(load_nvidia_dynamic_lib=lambda _: found)

    def __getattr__(self, name):
        return ctypes.c_int.in_dll(self.library, name).value

    def __setattr__(self, name, value):
        ctypes.c_int.in_dll(self.library, name).value = value

    @property
    def failed(self):
        """The name of the call that failed last, if any."""
        name = ctypes.c_char_p.in_dll(self.library, "failed").value
        return name and name.decode().removesuffix("_v2")

    @contextlib.contextmanager
    def failing(self, which, code=999):
        """Fail the first call of this name, or the call with this number."""
        name, nth = (which, 1) if isinstance(which, str) else ("", which)
        (ctypes.c_char * 32).in_dll(self.library, "counted").value = name.encode()
        ctypes.c_char_p.in_dll(self.library, "failed").value = None
        self.failure_code, self.countdown = code, nth
        try:
            yield
        finally:
            self.countdown = 0
