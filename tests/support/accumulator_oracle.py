"""Rows to add to an Accumulator, and the exact results that it must then give."""

import functools
from typing import Any, NamedTuple

import moments_oracle
import numpy as np
import oracle
import pytest
from grouped_oracle import by_groups

from clreduce import Accumulator

STATS = ("sum", "mean", "var", "std", "min", "max")
SHAPES = ("sem", "skew", "kurtosis", "vector_norm")  # These take no weights.
PAIRS = ("covariance", "correlation")


class Rows(NamedTuple):
    """The arguments of `add` for axis=0: a chunk, its other and its weights, and so on."""

    x: Any
    y: Any = None
    w: Any = None
    by: Any = None
    where: Any = None

    def part(self, index):
        return Rows(*(None if a is None else a[index] for a in self))

    def add_to(self, running, engine=None, put=lambda a: a):
        given = zip(("other", "weights", "by", "where"), self[1:], strict=True)
        keywords = {name: put(a) for name, a in given if a is not None}
        add = functools.partial(engine.call, running.add) if engine else running.add
        add(put(self.x), **keywords)

    def filled(self, stats, skipna=False, pieces=1, engine=None):
        running = Accumulator(stats=stats, axis=0, skipna=skipna)
        for index in np.array_split(np.arange(len(self.x)), pieces):
            self.part(index).add_to(running, engine)
        return running

    def operand(self, letter):
        if letter == "m":
            magnitudes = abs(self.operand("x"))
            return magnitudes.view(magnitudes.dtype.str.replace("i", "u"))
        return np.broadcast_to(np.ma.getdata(getattr(self, letter)), self.x.shape)

    def is_masked(self, letters):
        return any(np.ma.isMaskedArray(getattr(self, letter)) for letter in letters)

    def shown(self, letters):
        """The elements that no mask hides from a statistic of these operands."""
        shown = np.full(self.x.shape, True if self.where is None else self.where)
        for letter in letters:
            shown &= ~np.ma.getmaskarray(getattr(self, letter))
        return shown

    def counted(self, letters, skipna):
        counted = self.shown(letters)
        for letter in letters if skipna else "":
            counted &= self.operand(letter) == self.operand(letter)
        return counted

    def reduced(self, name, a, where, size, **options):
        if self.by is None:
            return oracle.reduce(name, a, 0, where=where, **options)
        return by_groups(name, a, self.by, 0, size, where=where, **options)

    def exact(self, stat, skipna=False, size=None, **options):
        """The result's values, and its mask or None. A ValueError is None and None."""
        letters = "x" + "y" * (stat in PAIRS)
        letters += "w" * (self.w is not None and stat not in ("min", "max"))
        x, where = self.operand("x"), self.counted(letters, skipna)
        counts = self.reduced("count", x, where, size)
        mask = self.reduced("count", x, self.shown(letters), size) == 0
        mask = mask if self.is_masked(letters) else None
        if stat == "count":
            return counts, None
        if stat in ("min", "max") and x.dtype.kind in "iub":
            if mask is None and not counts.all():
                return None, None
            options["initial"] = x.max() if stat == "min" else x.min()
        if stat == "sum_of_weights":
            w = self.operand("w")
            common = np.result_type(x.real, w)
            options = {"dtype": common if common.kind == "f" else float} | options
            return self.reduced("sum", w, where, size, **options), mask
        if letters == "x" and stat in (*STATS, "vector_norm"):
            is_norm = stat == "vector_norm"
            name = f"norm{options.pop('ord', 2)}" if is_norm else "nan" * skipna + stat
            return self.reduced(name, x, where, size, **options), mask
        operands = [self.operand(letter) for letter in letters.replace("w", "")]
        options |= {"weights": self.operand("w")} if "w" in letters else {}
        options |= {"axis": 0, "by": self.by, "size": size, "where": where, "skipna": skipna}
        return moments_oracle.reduce(stat, *operands, **options), mask


def assert_result(running, rows, stat, skipna=False, size=None, **options):
    wanted, mask = rows.exact(stat, skipna, size, **options)
    if wanted is None:
        with pytest.raises(ValueError, match="elements"):
            getattr(running, stat)(**options)
        return
    result = getattr(running, stat)(**options)
    if mask is not None:
        assert isinstance(result, np.ma.MaskedArray), stat
        oracle.assert_same(np.ma.getmaskarray(result), mask, f"the mask of {stat}")
        result, wanted = result.filled(0), np.ma.array(wanted, mask=mask).filled(0)
    oracle.assert_same(result, wanted, f"{stat} {options}")


def assert_holds(running, rows, stats, skipna=False, size=None):
    for stat in ("count", *stats, *["sum_of_weights"] * (rows.w is not None)):
        assert_result(running, rows, stat, skipna, size)
    for order in (1, np.inf) if "vector_norm" in stats and rows.x.dtype.kind != "c" else ():
        assert_result(running, rows, "vector_norm", skipna, size, ord=order)
