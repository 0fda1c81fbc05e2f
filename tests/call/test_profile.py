"""The records of profile(): a tuple of six, with more attributes beside it."""

import copy
import pickle

import clreduce
from clreduce import _observe

SIX = (None, "host", 8, 0.5, 16, "asked for")


def beside(run):
    return run.threads, run.path, run.redone


def test_a_record_is_a_tuple_of_six():
    with clreduce.profile() as runs:
        _observe.local.observer[0](*SIX, 3, "short cut", 7)
    (run,) = runs
    assert run == SIX
    assert (
        " ".join(run._asdict()) == "device kernel vector_width kernel_seconds bytes_copied reason"
    )
    for twin in (
        run,
        run._replace(kernel="other"),
        copy.copy(run),
        pickle.loads(pickle.dumps(run)),
    ):
        assert beside(twin) == (3, "short cut", 7)
    assert "<th>threads</th><th>path</th><th>redone</th>" in runs._repr_html_()
    assert "<td>3</td><td>short cut</td><td>7</td>" in runs._repr_html_()


def test_pieces_give_one_record():
    with clreduce.profile() as runs:
        pieces = _observe.Pieces(2)
        pieces.observer(1)[0](None, "brief", 1, 0.25, 4, "other", 5, "exact", 1)
        pieces.observer(1)[0](*SIX, 3, "fast", 7)
        pieces.finish()
    assert runs == [(None, "host", 8, 0.75, 20, "asked for")]
    assert beside(runs[0]) == (5, "fast", 8)
