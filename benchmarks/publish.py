"""Merge runs into benchmarks/results/, suite by suite, and write the docs' figures from there."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from . import records, tables
from .records import Results
from .suite import Suite
from .suites import SUITES, draws
from .targets import Verdict

Measured: TypeAlias = list[tuple[Suite, Results]]

_HERE = Path(__file__).parent
_BEGIN = "<!-- From here to the matching comment, python -m benchmarks.publish writes the page. -->"
_END = "<!-- End of the generated part. -->"
_PAGE, _CHART = "docs/performance.md", "docs/performance.svg"
_CELLS_PAGE = "benchmarks/measurements.md"
_MISSES_SHOWN = 3


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _link(suite: Suite, text: str) -> str:
    return f"[{text}](../{_CELLS_PAGE}#{suite.name})"


def _status(verdict: Verdict) -> str:
    return f"**{verdict.status}**" if verdict.status in ("missed", "failed") else verdict.status


def _headlines(measured: Measured) -> str:
    rows = []
    for suite, results in measured:
        for target in suite.targets:
            if target.headline and (verdict := target.judge(results["cells"])).measured:
                where = [_link(suite, suite.title), tables.machine(suite, results)]
                wrong = ", with **failed** calls" if verdict.status == "failed" else ""
                rows.append([*where, verdict.target, verdict.measured + wrong])
    return _table(["Calls", "Hardware", "Figure", "Measured"], rows)


def _kind_of_call(miss: str) -> str:
    """A draw without its number, shape and arguments, as in "cumsum float32, sparse (2.47)"."""
    return re.sub(r"^#\d+ (.*?) [\dx]+ axis=.*?, ", r"\1, ", miss)


def _losses(measured: Measured) -> list[str]:
    rows = []
    for suite, results in measured:
        for verdict in tables.verdicts(suite, results):
            if verdict.status in ("missed", "failed"):
                worst = verdict.misses[:_MISSES_SHOWN] if len(results["cells"]) > 1 else []
                if (more := len(verdict.misses) - _MISSES_SHOWN) > 0:
                    worst.append(f"and {more} more")
                figure = verdict.measured if verdict.status == "missed" else "a call **failed**"
                row = [_link(suite, suite.name), verdict.target, verdict.bound, figure]
                rows.append([*row, "<br>".join(map(_kind_of_call, worst))])
    if not rows:
        return ["Every target that was measured is met."]
    header = ["Suite", "Figure", "Target", "Measured", "Where"]
    return ["These targets are missed:", _table(header, rows)]


def _cell_tables(suite: Suite, results: Results) -> list[str]:
    """Cells with no peer in common get tables of their own, rather than a mostly empty one."""
    groups: list[dict[str, dict[str, str]]] = []
    before: set[str] = set()
    for cell in results["cells"]:
        others = set(cell["sides"]) - {records.OURS}
        if not groups or (others and not others & before):
            groups.append({})
        groups[-1][cell["name"]], before = tables.row(suite, cell), others
    texts = []
    for rows in groups:
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        body = (
            [name.replace("#", "draw "), *(row.get(column, "") for column in columns)]
            for name, row in rows.items()
        )
        texts.append(_table(["Cell", *columns], body))
    return texts


def _section(suite: Suite, results: Results) -> list[str]:
    notes = [f"- {why.splitlines()[0]}" for cell in results["cells"] for why in tables.faults(cell)]
    if without := tables.absent(results):
        notes.append(f"- Some cells ran without {', '.join(without)}.")
    verdicts = [
        [verdict.target, verdict.bound, verdict.measured, _status(verdict)]
        for verdict in tables.verdicts(suite, results)
    ]
    report = suite.report(results["cells"])
    return [
        f"## {suite.name}",
        f"{suite.title}.",
        f"- Device: {results['device']} ({results['driver']})\n"
        f"- Host: {results['host']}\n"
        f"- Software: {results['versions']}\n"
        f"- Command: `{results['command']}`",
        _table(["Figure", "Target", "Measured", "Result"], verdicts),
        *(["\n".join(["```text", *report, "```"])] if report else []),
        *_cell_tables(suite, results),
        *(["\n".join(notes)] if notes else []),
    ]


def _cells_page(measured: Measured) -> str:
    parts = [
        "# Measurements",
        "<!-- python -m benchmarks.publish writes this page. -->",
        f"Every target and cell behind [the performance page](../{_PAGE}), which has the method.\n"
        "Times are of whole calls. In brackets is a side's largest error, in ulps.",
        _table(
            ["Suite", "Subject"],
            ([f"[{suite.name}](#{suite.name})", suite.title] for suite, _ in measured),
        ),
    ]
    for suite, results in measured:
        parts += _section(suite, results)
    return "\n\n".join(parts) + "\n"


def merge(runs: list[Path], store: Path) -> dict[str, Results]:
    """Each suite in `runs` replaces its file in `store`. Returns all that `store` then holds."""
    new = records.load(runs)
    if unknown := set(new) - {suite.name for suite in SUITES}:
        raise ValueError(f"there is no suite {', '.join(sorted(unknown))}")
    for name, results in new.items():
        records.save(store / f"{name}.json", [results])
    return records.load(store.glob("*.json"))


def publish(saved: dict[str, Results], root: Path) -> None:
    head, _, rest = (root / _PAGE).read_text().partition(_BEGIN)
    _, end, tail = rest.partition(_END)
    if not end:
        raise ValueError(f"{root / _PAGE} lacks the comments that mark its generated part")
    measured = [(suite, saved[suite.name]) for suite in SUITES if suite.name in saved]
    parts = ["## Headline figures", _headlines(measured)]
    if panels := [
        (suite, saved[suite.name]) for suite in (draws.CPU, draws.GPU) if suite.name in saved
    ]:
        from . import chart  # which needs Matplotlib

        chart.draw(panels, root / _CHART)
        parts.append(
            f"![clreduce's time over its peers' in calls drawn at random]({Path(_CHART).name})"
        )
    parts += ["## Losses", *_losses(measured)]
    (root / _PAGE).write_text(head + "\n\n".join([_BEGIN, *parts, _END]) + tail)
    (root / _CELLS_PAGE).write_text(_cells_page(measured))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="files saved by python -m benchmarks")
    try:
        publish(merge(parser.parse_args().runs, _HERE / "results"), _HERE.parent)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
