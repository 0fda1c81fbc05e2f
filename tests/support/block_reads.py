"""Watching how a stored array is read."""

from clreduce._chunks import walk
from clreduce._containers import stored


def count_reads(monkeypatch, block_bytes):
    """Makes even small arrays stream. The list gets the elements of each block that is read."""
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", block_bytes)
    counts, read = [], stored._Stored._read

    def counting(source, key):
        block = read(source, key)
        counts.append(block[0].size)
        return block

    monkeypatch.setattr(stored._Stored, "_read", counting)
    return counts
