"""The plain oracle on each group, and short calls of the oracle for weights and pairs."""

import moments_oracle
import numpy as np
import oracle


@oracle.remembered
def by_groups(name, a, labels, axis=None, size=None, *, where=True, weights=None, **options):
    """Entry g is the plain call on the elements whose label is g."""
    a, labels = np.asarray(a), np.asarray(labels)
    axes = sorted(at % a.ndim for at in (range(a.ndim) if axis is None else np.atleast_1d(axis)))
    rows, shape = oracle._as_rows(a, tuple(axes))
    keep = oracle._as_rows(np.broadcast_to(where, a.shape), tuple(axes))[0]
    entries = []
    for group in range(int(labels.max(initial=0)) + 1 if size is None else size):
        places = np.flatnonzero(labels.ravel() == group)
        own, kept = rows[:, places], keep[:, places]
        if weights is not None:
            factors = oracle._as_rows(np.broadcast_to(weights, a.shape), tuple(axes))[0]
            entries.append(weighted(name, own, factors[:, places], 1, where=kept, **options))
        elif "arg" in name:
            kept = kept & (own == own) if name.startswith("nan") else kept
            found = [
                places[oracle.reduce(name, row, where=some)] if some.any() else -1
                for row, some in zip(own, kept, strict=True)
            ]
            entries.append(np.array(found, np.intp))
        else:
            entries.append(oracle.reduce(name, own, 1, where=kept, **options))
    return np.moveaxis(np.reshape(entries, (len(entries), *shape)), 0, axes[0])


def weighted(name, a, weights, axis=None, **options):
    return moments_oracle.reduce(name, a, axis=axis, weights=weights, **options)


def of_pairs(name, x, y, axis=None, **options):
    return moments_oracle.reduce(name, x, y, axis=axis, **options)
