"""Pickles that the first release wrote. The files in samples/ must never be written again."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
from oracle import assert_same

import clreduce


def stored(name):
    return pickle.loads((Path(__file__).parents[1] / "samples" / f"{name}-v1.pickle").read_bytes())


def test_descriptions():
    rows = np.array([[1, 2], [3, 6]])
    fresh = [
        clreduce.describe(rows.astype("f4"), axis=0),
        clreduce.describe(np.ma.array(rows, mask=[[0, 1], [0, 1]]), axis=0),
        clreduce.describe([1.0, 3.0]),
    ]
    for old, new in zip(stored("description"), fresh, strict=True):
        assert type(old) is type(new)
        for kept, wanted in zip(old, new, strict=True):
            assert type(kept) is type(wanted)
            assert_same(np.ma.getmaskarray(kept), np.ma.getmaskarray(wanted))
            assert_same(np.ma.compressed(kept), np.ma.compressed(wanted))


def test_a_device():
    device = stored("device")
    assert type(device) is clreduce.Device
    fields = (1, "A GPU", "A platform", "gpu", "3.0", 1 << 33, 1 << 31, 40, True, False)
    assert dataclasses.astuple(device) == fields


def test_groups():
    labels, offsets = stored("groups")
    a = np.array([[1.0, 2], [4, 8]])
    assert (type(labels), labels.size, offsets.size) == (clreduce.Groups, 4, 3)
    assert_same(clreduce.sum(a, by=labels), np.array([1.0, 0, 10, 0]))
    assert_same(clreduce.sum(a, by=offsets), np.array([1.0, 0, 6]))
