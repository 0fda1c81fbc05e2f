"""The C extension. Private: it checks what keeps memory safe, and trusts its caller otherwise."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict, TypeVar, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import CapsuleType

from clreduce._grouped.recipe import Output
from clreduce._views import View

_Result = TypeVar("_Result")

class Error(RuntimeError): ...
class NoDeviceError(Error): ...

@final
class Buffer:
    """Device memory. Calls in flight keep it alive; using it after close() is a ValueError."""

    @property
    def nbytes(self) -> int: ...
    @property
    def device(self) -> dict[str, Any]: ...  # as in devices()
    @property
    def closed(self) -> bool: ...
    @property
    def gpu(self) -> int: ...  # CUDA's ordinal, or -1 for OpenCL's memory
    @property
    def library(self) -> Any: ...  # as given to borrow(), also of memory allocated beside; or None
    @property
    def owner(self) -> Any: ...  # the array given to borrow(), or None
    capsule: object  # DLPack's, if it was borrowed. Without, only `owner` holds the memory.
    @property
    def read_only(self) -> bool: ...  # as DLPack said; only the caller heeds it
    def overlaps(self, other: Buffer, /) -> bool:
        """Whether they are one, or were borrowed from ranges of addresses that meet."""

    def close(self) -> None: ...

@final
class StoredSums:
    """The exact count, sum and perhaps sum of squares of each of many outputs.

    It is written at most once, from `saved`, through sink() or by merge(), and then only read.
    """

    def __new__(
        cls, dtype: np.dtype[Any], outputs: int, squares: bool, saved: bytes | None, /
    ) -> StoredSums: ...
    @property
    def nbytes(self) -> int: ...
    def sink(self) -> CapsuleType: ...
    def merge(self, a: StoredSums, b: StoredSums, /) -> None: ...
    def add(
        self,
        frames: NDArray[Any],
        masks: tuple[tuple[NDArray[Any], bool], ...],
        skip_nan: bool,
        least: NDArray[Any] | None,
        greatest: NDArray[Any] | None,
        observer: _Observer | None,
        /,
    ) -> tuple[StoredSums, NDArray[Any] | None, NDArray[Any] | None, int]:
        """New states and extremes that include the frames, and the threads that took part.

        Each array has dense rows with an item for each output, and the extremes have one row. The
        new StoredSums takes the memory of an earlier one that is gone, which `nbytes` counts too.
        """

    def save(self) -> bytes: ...
    def finish(
        self, name: str, dtype: np.dtype[Any], ddof: float, skip_nan: bool, /
    ) -> tuple[NDArray[Any], int, int]:
        """Each output's count, sum, mean, var or std, the notes, and how many took big numbers."""

# For a View, any tuple of its fields will do. So will (CUDA array, the exchange API of its type,
# whether to wait for its stream), which is as borrow() but makes no Python object.
_Operand: TypeAlias = NDArray[Any] | View

# on_run(device: its index, else its fields, or None for the host; kernel, vector_width,
# kernel_seconds, bytes_copied, reason, threads, path, redone) follows each reduction, as in Run.
# on_progress(done_bytes, total_bytes) is called between tiles, at most every 50 ms, and then once
# at the end; never in a call that is over before the first.
_Observer: TypeAlias = tuple[
    Callable[[Any, str, int, float, int, str, int, str, int], None] | None,
    Callable[[int, int], None] | None,
]

@type_check_only
class _Options(TypedDict, total=False):
    # Every operand has x's shape (broadcast it first) and lies where x does, in the same context.
    y: _Operand  # of "dot" and "vdot"
    masks: tuple[tuple[_Operand, bool], ...]  # at most two (bool operand, the value that keeps)
    convert: np.dtype[Any]  # elements of x and y become this first; required if their dtypes differ
    result: np.dtype[Any]  # in place of NumPy's default; complex exactly where the default is
    initial: NDArray[Any]  # 0-d, of the result's dtype; for "sum", "min" and "max"
    ddof: float
    out: _Operand  # a hint, see reduce(); must not overlap an input
    # Makes device memory for a lone result of this shape, strides and dtype. It is the result.
    make: Callable[[tuple[int, ...], tuple[int, ...], np.dtype[Any]], View]
    sink: CapsuleType  # named "clreduce.sink", holding a clr_sink; for "totals" and "moments"

EMPTY: int  # note: some output had no elements left
NO_DOF: int  # note: for some variance, count - ddof was not positive

def reduce(
    name: str,
    x: _Operand,
    axes: tuple[int, ...] | None,
    keepdims: bool,
    vector: bool | None,
    device: str | None,
    observer: _Observer | None,
    options: _Options | None,
    /,
) -> tuple[Any, int]:
    """Return (result, notes), and leave warnings and errors about the notes to the caller.

    `name` is sum, mean, var, std, min, max, argmin, argmax, count, describe, totals or moments,
    each also with the prefix "nan"; or any, all, count_nonzero, dot, vdot (conjugates x), norm1,
    norm2 or norminf. `axes` are distinct and not negative. The arg functions count in C order over
    the reduced axes. `device` is text for dev_find(), or "host"; with None, CLREDUCE_DEVICE
    applies.

    The result is a NumPy scalar if it is 0-d, else an array. "describe" gives a tuple of seven, and
    "totals" and "moments" give None. An output with no elements left is `initial` if there is one,
    else NaN for a float mean, var, std, min or max, else 0 (True for "all"). With `out`, the result
    is `out` itself if it could be written in place; otherwise a fresh array (if `out` is a View, a
    plain tuple of a View's fields), for the caller to copy.
    """

def try_reduce(
    name: str,
    x: _Operand,
    axis: object,
    keepdims: object,
    vector: bool | None,
    device: str | None,
    observer: _Observer | None,
    options: _Options | None,
    /,
) -> tuple[Any, int] | None:
    """`reduce`, for an `axis` and `keepdims` as a user has given them.

    It returns None, having done nothing, unless `x` has elements, `keepdims` is a bool, and `axis`
    is None or a valid int or, but for the arg functions, a tuple of such.
    """

def scan(
    what: tuple[str, bool, int, int, float, np.dtype[Any]],
    x: _Operand,
    mask: _Operand | None,
    out: _Operand,
    axis: int,
    lead: int,
    carry: StoredSums | None,
    vector: bool,
    observer: _Observer | None,
    /,
) -> tuple[str, int, float, int, int, str, int]:
    """Fill `out` with a running sum or with moving windows, where all the operands lie.

    `what` has the fields of a Scan. The window of entry k ends at element lead + k, and `out` may
    have any length along `axis`. It is aligned, native, apart from the inputs, and of the dtype to
    round to. Running sums start from `carry`. The result is what on_run takes, less the device and
    the reason; the core does not call it.
    """

def place(x: _Operand, vector: bool | None, device: str | None, /) -> tuple[int | None, str]:
    """The index of the device that reduce() would run on, or None for the host, and the reason."""

# For each of a cell's sums: the power of 2^16 that its first limb counts, and the number of limbs.
_Windows: TypeAlias = tuple[tuple[int, int], ...]

def tabulate(
    name: str,
    x: _Operand,
    axes: tuple[int, ...],
    keepdims: bool,
    vector: bool | None,
    device: str | None,
    observer: _Observer | None,
    options: _Options,
    grouping: tuple[int, tuple[Output, ...], _Operand | None, bool, int, bool],
    /,
) -> tuple[tuple[NDArray[Any], ...], _Windows]:
    """Add the elements to cells, as kernels/grouped/job.h has them, and return flat outputs.

    The arguments are those of reduce(), but `name` only says whether NaNs are skipped. x is real,
    and `convert` is required. A complex mask keeps the numbers that are not NaN. `out` is dense
    device memory that takes a lone output, and then none is returned.

    `grouping` is the fields, the outputs, labels of x's shape, whether those are int64 offsets
    instead, the number of groups, and whether an output is groups times kept positions or the
    other way round. Labels outside the groups are left out.
    """

def finish_cells(
    cells: NDArray[np.uint64],
    windows: _Windows,
    dtype: np.dtype[Any],
    fields: int,
    outputs: tuple[Output, ...],
    rows: int,
    ddof: float,
    skip_nan: bool,
    /,
) -> tuple[NDArray[Any], ...]:
    """The outputs of whole cells that tabulate() gave for elements of `dtype`, or sums of them."""

def result_dtype(name: str, dtype: np.dtype[Any], /) -> np.dtype[Any]:
    """NumPy's default result dtype; the TypeError that reduce() would raise if there is none."""

def copy(to: _Operand, source: _Operand, observer: _Observer | None, /) -> None:
    """Copy between operands of one shape, at least one on a device, casting as NumPy does.

    Both are complex or neither is. They do not overlap. Between host and device, the destination
    is C-contiguous, in native byte order.
    """

def devices() -> list[dict[str, Any]]:
    """For each OpenCL device, the fields of a `Device`."""

def find_device(device: str | None, /) -> int:
    """The index of the device for to_device(); with None, CLREDUCE_DEVICE or the default."""

def diagnosis() -> str: ...
def allocate(where: int | Buffer, nbytes: int, temporary: bool, /) -> Buffer:
    """New memory on the device with this index, or in the context of this buffer.

    `temporary` memory may be used again once it is released, so it must not leave clreduce.
    """

def adopt(memory: int, device: int, /) -> Buffer:
    """Share a cl_mem, for use on a cl_device_id."""

def start_cuda(nvrtc: bytes, cache: bytes, /) -> None:
    """Open NVIDIA's driver, and NVRTC at this path. Kernels are kept in the folder `cache`."""

def borrow(array: object, capsule: object, stream: int, library: object, /) -> tuple[Any, ...]:
    """The fields of a View of a CUDA array, once `stream` has nothing pending.

    `capsule` is the array's from DLPack; or its type's exchange API, which names the stream itself.
    """

def lend(view: View, /) -> CapsuleType:
    """A DLPack capsule of CUDA memory from allocate(), which it keeps alive."""

def bfloat16() -> np.dtype[Any]:
    """The dtype of ml_dtypes, or a TypeError that says to install that."""

def in_standard_mode(function: Callable[[], _Result], /) -> _Result:
    """Call it with rounding to nearest and with subnormals, whatever the thread's mode."""

def thread_count() -> tuple[int, bool]:
    """The most threads that this thread's call would use, and whether `limit_threads` set that."""

def limit_threads(count: int, /) -> None:
    """Set that number for the whole process, over the environment variables. 0 unsets it."""

def pretend(limits: dict[str, Any] | None, /) -> None:
    """For tests: plan as if things were other than they are, until called with None.

    Keys: fp64, local_bytes, max_allocation_bytes, max_group_items, compute_units and shares_memory
    replace every device's own; flush_subnormals builds with -cl-denorms-are-zero; tile_items caps
    the elements per tile in every engine; host_isa ("baseline", "avx2", "avx512") caps the host
    engine's instruction set; share_items makes its threads share any problem, in shares of
    about so many elements. An instruction set that the processor lacks is a NotImplementedError.
    """
