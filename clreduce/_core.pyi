"""The C extension. Private: it checks what keeps memory safe, and trusts its caller otherwise."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict, TypeVar, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import CapsuleType

from clreduce._devices.views import View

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
    def adopted(self) -> bool: ...  # from PyOpenCL
    @property
    def library(self) -> Any: ...  # as given to borrow(), also of memory allocated beside; or None
    @property
    def owner(self) -> Any: ...  # the array given to borrow(), or None
    capsule: object  # DLPack's, if it was borrowed. Without, only `owner` holds the memory.
    @property
    def read_only(self) -> bool: ...  # as DLPack said; only the caller heeds it
    def close(self) -> None: ...

@final
class Partial:
    """A partial state, as csrc/state/partial.h has it. It is never modified.

    Most methods take an argument of their own, and then those of `compute`. Only `added` reads the
    arrays. To the others they stand for dtypes, and the statistics for the fields that are meant.
    """

    def __new__(cls, columns: int, raw: bytes = b"", /) -> Partial: ...
    def __reduce__(self) -> tuple[Any, ...]: ...  # for a process with the same build only
    @property
    def nbytes(self) -> int: ...
    def added(
        self,
        own: tuple[NDArray[np.int64] | None, NDArray[np.int64] | None, bool, int],
        names: str | tuple[str, ...],
        x: _Operand,
        axes: tuple[int, ...],
        keepdims: bool,
        vector: bool | None,
        device: str | None,
        observer: _Observer | None,
        options: _Options,
        /,
    ) -> tuple[Partial, bool]:
        """With the fields of a call; and whether that left some output without a count or a mark.

        `own` is for the clr_sink: (groups, positions by row and column, only_marks, most_bytes).
        """

    def merged(self, /, *others: Partial) -> Partial: ...
    def finish(
        self,
        own: tuple[int, bool],
        names: str | tuple[str, ...],
        x: _Operand,
        axes: tuple[int, ...],
        keepdims: bool,
        vector: bool | None,
        device: str | None,
        observer: _Observer | None,
        options: _Options,
        /,
    ) -> tuple[tuple[Any, ...], int, int]:
        """For (groups, whether masked): flat arrays of each result, and then of what is hidden or
        None; the least count of the other outputs; and how many the fast tier left unproven."""

    def save(
        self,
        own: tuple[()],
        names: str | tuple[str, ...],
        x: _Operand,
        axes: tuple[int, ...],
        keepdims: bool,
        vector: bool | None,
        device: str | None,
        observer: _Observer | None,
        options: _Options,
        /,
    ) -> bytes: ...
    def loaded(
        self,
        own: tuple[bytes, int, int],
        names: str | tuple[str, ...],
        x: _Operand,
        axes: tuple[int, ...],
        keepdims: bool,
        vector: bool | None,
        device: str | None,
        observer: _Observer | None,
        options: _Options,
        /,
    ) -> tuple[Partial, int]:
        """With the records at the start of (bytes, version, groups); and where those end."""

# For a View, any tuple of its fields will do. So will (CUDA array, the exchange API of its type,
# whether to follow its stream), which is as borrow() but makes no Python object.
# A list is the dense pieces of one real column, for the host to reduce along it without an `out`.
_Operand: TypeAlias = NDArray[Any] | View

# on_run(device: its index, else its fields, or None for the host; kernel, vector_width,
# kernel_seconds, bytes_copied, reason, threads, path, redone) follows each reduction, as in Run.
# on_progress(done_bytes, total_bytes) is called between tiles, at most every 50 ms, and then once
# at the end; never in a call that is over before the first.
_Observer: TypeAlias = tuple[
    Callable[[Any, str, int, float, int, str, int, str, int], None] | None,
    Callable[[int, int], None] | None,
]

# A window's length, its least count, and its elements after its entry; nothing for a running sum.
# The last is -1 for a window that ends before its entry.
_Windows: TypeAlias = tuple[int, int, int] | tuple[()]

# How far a window reaches along its coordinates, as the fields of a clreduce._call.spans.Span.
# Distances are floats for floats, and else ints from 0 to 2**64 - 1, in the coordinates' unit.
_Span: TypeAlias = tuple[float, float | None, bool, bool]

# A method, as kernels/stats/position.h has it; a row for each q, as its `fraction`, with q rising;
# and the shape of q.
_Quantiles: TypeAlias = tuple[tuple[int, int, int, str], NDArray[np.int64], tuple[int, ...]]

# One reading of a search, as kernels/select/search.h has it: the searches, the counts so far,
# the bits of the keys that are known, and those that it finds. Both arrays have a row for
# each group of each column, with the columns in C order.
_Reading: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64], int, int]

@type_check_only
class _Options(TypedDict, total=False):
    # More operands. Each lies where x does, and y, z and the masks have its shape.
    y: _Operand  # the second
    z: _Operand  # the third. Weights are the last, so these are those of pairs.
    masks: tuple[tuple[_Operand, bool], ...]  # at most two (bool operand, the value that keeps)

    # The domain, if it is not just the axes. Labels have the shape of the reduced axes, and those
    # outside the groups are left out. A running sum goes along one axis, or all in C order.
    # A scan's labels and coordinates are 1-D ndarrays wherever x lies. Labels need no count.
    groups: tuple[_Operand, int, bool]  # (labels or int64 offsets, the groups, whether offsets)
    bins: tuple[_Operand, int]  # a clr_bins: (bounds, first). The labels are then values to bin.
    list: _Operand  # the words that list_rows() has made of those labels
    windows: _Windows
    on: tuple[NDArray[Any], float, float | None, bool, bool]  # coordinates, and then a _Span
    carry: Partial  # the totals that running sums start from

    # What several operands promote to, or the dtype of dates with weights. It settles the result's
    # dtype, while 64-bit integers stay exact. It is required if the operands' dtypes differ.
    common: np.dtype[Any]
    convert: np.dtype[Any]  # the elements become this first; it overrides `common`
    initial: NDArray[Any] | float  # one more element, for a sum, a min or a max
    ddof: float
    quantiles: _Quantiles
    reading: _Reading  # adds to its counts, in place of giving results
    result: np.dtype[Any]  # the type to round to, in place of NumPy's choice
    dtype: np.dtype[Any]  # what the result is then cast to, before it goes to any `out`
    in_cells: bool  # the grouped loops are to run, even if the plain ones could

    # A queued call: see the lender in csrc/plan/request.h. It needs `out`, beside x and apart from
    # it, of the result's dtype and contiguous. It makes no notes.
    queue: object  # the exchange API of the library whose stream and allocator it is to use
    addend: _Operand  # one more term for each group's result, with the dtype and strides of `out`
    strict: bool  # a label that names no group stops CUDA, and an empty group's result is 0

    # The destination, if it is not new NumPy arrays and scalars.
    out: _Operand  # of any dtype, layout and place; it may overlap the operands
    may_alias: bool  # `out` may overlap them in a way that their addresses do not show
    fills_empty: bool  # `out` is written even if an empty slice is an error: see compute()
    make: Callable[
        [tuple[int, ...], tuple[int, ...], np.dtype[Any]], Any
    ]  # (shape, strides, dtype)

# kernels/stats/table.h. For each name: its fields, dtype rule, power of the unit, and traits.
STATISTICS: dict[str, tuple[tuple[str, ...], str, int, tuple[str, ...]]]

EMPTY: int  # note: some output had no elements left
NO_DOF: int  # note: for some variance, count - ddof was not positive

def compute(
    names: str | tuple[str, ...],
    x: _Operand,
    axes: int | tuple[int, ...] | None,
    keepdims: bool,
    vector: bool | None,
    device: str | None,
    observer: _Observer | None,
    options: _Options | None,
    /,
) -> tuple[Any, int]:
    """Return (result, notes), and leave warnings and errors about the notes to the caller.

    `names` are among STATISTICS, and skip NaN with the prefix "nan". Several give a tuple of
    results. `device` is text for dev_find(), or "host"; with None, CLREDUCE_DEVICE applies.

    A result is a NumPy scalar if it is 0-d. An output with no elements left is `initial` if there
    is one, else NaN for a float mean, var, std, min or max, else 0 (True for "all"). Where no value
    can stand for it (nanargmin and nanargmax; the extremes of a group of integers), the notes have
    EMPTY, and `out` stays as it was. For dates and durations, NaT stands for NaN, and a result
    out of their range is an OverflowError, which also spares `out`.
    """

def narrow(
    name: str,
    dtype: np.dtype[Any],
    quantiles: _Quantiles,
    reading: _Reading,
    results: NDArray[Any] | None,
    /,
) -> None:
    """Take the counts of all elements, of this dtype, into the searches.

    The last reading also fills `results`, a dense array with an entry for each q and search.
    """

def list_rows(labels: View, groups: int, /) -> Buffer | None:
    """The rows of each group, for the option `list`. None if the device has no use for that."""

def try_compute(
    names: str | tuple[str, ...],
    x: _Operand,
    axes: object,
    keepdims: object,
    vector: object,
    device: str | None,
    observer: _Observer | None,
    options: _Options | None,
    /,
) -> tuple[Any, int] | None:
    """`compute`, for arguments as a user has given them; None if they need Python's checks."""

def window_reach(
    names: str | tuple[str, ...],
    x: _Operand,
    axes: int | tuple[int, ...] | None,
    keepdims: bool,
    vector: bool | None,
    device: str | None,
    observer: _Observer | None,
    options: _Options | None,
    /,
) -> tuple[int, int]:
    """The most rows that any window of this scan holds before its entry's own, and after.

    It reads no elements, and raises what `compute` would for the coordinates.
    """

def result_dtype(names: str | tuple[str, ...], dtype: np.dtype[Any], /) -> np.dtype[Any]:
    """NumPy's dtype for the first result; the TypeError that compute() would raise for any."""

def copy(to: _Operand, source: _Operand, observer: _Observer | None, /) -> None:
    """Copy between operands of one shape that do not overlap, casting as NumPy does."""

def devices() -> list[dict[str, Any]]:
    """For each OpenCL device, the fields of a `Device`."""

def find_device(device: str | None, /) -> int:
    """The index of the device for to_device(); with None, CLREDUCE_DEVICE or the default."""

def diagnosis() -> str: ...
def allocate(where: int | Buffer, nbytes: int, /) -> Buffer:
    """New memory on the device with this index, or in the context of this buffer."""

def adopt(memory: int, device: int, /) -> Buffer:
    """Share a cl_mem, for use on a cl_device_id."""

def start_cuda(nvrtc: bytes, cache: bytes, /) -> None:
    """Open NVIDIA's driver, and NVRTC at this path. Kernels are kept in the folder `cache`."""

def borrow(array: object, capsule: object, stream: int, library: object, /) -> tuple[Any, ...]:
    """The fields of a View of a CUDA array, for kernels that follow the work in `stream`.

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
    about so many elements; piece_items caps the results in a piece of a call.
    An instruction set that the processor lacks is a NotImplementedError.
    """
