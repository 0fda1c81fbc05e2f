"""Elements, labels and names of functions for the tests of reductions by groups."""

import numpy as np

ORDERED = ["min", "max", "argmin", "argmax"]
PLAIN = ["sum", "mean", "var", "std", *ORDERED]
NAMES = [*PLAIN, *(f"nan{name}" for name in PLAIN), "any", "all", "count_nonzero"]


def random_bits(dtype, shape, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "fc":
        parts = rng.standard_normal((2, *shape)) * 100
        parts[rng.random(parts.shape) < 0.02] = np.nan
        return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)
    bits = np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), f"u{dtype.itemsize}")
    return (bits % 2 == 0 if dtype.kind == "b" else bits.view(dtype)).reshape(shape)


def random_labels(shape, size, seed=1):
    """Every group is used, if there is room."""
    count = int(np.prod(shape))
    return np.random.default_rng(seed).permutation(np.arange(count) % (size + 1) - 1).reshape(shape)


def names_for(dtype):
    return [n for n in NAMES if np.dtype(dtype).kind != "c" or n.removeprefix("nan") not in ORDERED]
