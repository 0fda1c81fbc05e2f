"""The records of profile()."""

import pickle

import clreduce
from clreduce._devices import observe

FIELDS = (None, "host", 8, 0.5, 16, "asked for", 3, "short cut", 7)


def test_a_record_is_a_named_tuple():
    with clreduce.profile() as runs:
        observe.local.observer[0](*FIELDS)
    (run,) = runs
    assert run == FIELDS == pickle.loads(pickle.dumps(run))
    assert " ".join(run._asdict()) == (
        "device kernel vector_width kernel_seconds bytes_copied reason threads path redone"
    )
    assert "<th>threads</th><th>path</th><th>redone</th>" in runs._repr_html_()
    assert "<td>3</td><td>short cut</td><td>7</td>" in runs._repr_html_()


def test_pieces_give_one_record():
    with clreduce.profile() as runs:
        pieces = observe.Pieces(2)
        pieces.observer(1)[0](None, "brief", 1, 0.25, 4, "other", 5, "exact", 1)
        pieces.observer(1)[0](*FIELDS)
        pieces.finish()
    assert runs == [(None, "host", 8, 0.75, 20, "asked for", 5, "short cut", 8)]
