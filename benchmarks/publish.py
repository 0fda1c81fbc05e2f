"""Rewrite the tables and the chart of docs/performance.md from saved results."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from . import chart, records, tables
from .records import Results
from .suite import Suite
from .suites import SUITES, matrix

_HERE = Path(__file__).parent
_BEGIN = "<!-- From here to the matching comment, python -m benchmarks.publish writes the page. -->"
_END = "<!-- End of the generated part. -->"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _summary(measured: list[tuple[Suite, Results]]) -> str:
    rows = []
    for suite, results in measured:
        for verdict in tables.verdicts(suite, results):
            status = verdict.status
            if verdict.misses and len(results["cells"]) > 1:
                status += f" in {len(verdict.misses)}"
            if verdict.status in ("missed", "failed"):
                status = f"**{status}**"
            link = f"[{suite.name}](#{suite.name})"
            rows.append([link, verdict.target, verdict.bound, verdict.measured, status])
    return _table(["Suite", "Figure", "Target", "Measured", "Result"], rows)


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
        body = ([name, *(row.get(column, "") for column in columns)] for name, row in rows.items())
        texts.append(_table(["Cell", *columns], body))
    return texts


def _section(suite: Suite, results: Results) -> list[str]:
    notes = [f"- {why.splitlines()[0]}" for cell in results["cells"] for why in tables.faults(cell)]
    if without := tables.absent(results):
        notes.append(f"- Some cells ran without {', '.join(without)}.")
    return [
        f"### {suite.name}",
        f"{suite.title}.",
        f"- Device: {results['device']} ({results['driver']})\n"
        f"- Host: {results['host']}\n"
        f"- Software: {results['versions']}\n"
        f"- Command: `{results['command']}`, on {results['date'][:10]}",
        *_cell_tables(suite, results),
        *(["\n".join(notes)] if notes else []),
    ]


def publish(saved: dict[str, Results], page: Path) -> None:
    head, _, rest = page.read_text().partition(_BEGIN)
    _, end, tail = rest.partition(_END)
    if not end:
        raise ValueError(f"{page} lacks the comments that mark its generated part")
    measured = [(suite, saved[suite.name]) for suite in SUITES if suite.name in saved]
    parts = ["## Targets", _summary(measured)]
    if lacking := [suite.name for suite in SUITES if suite.name not in saved]:
        parts.append(f"Not measured: {', '.join(lacking)}.")
    if panels := [pair for pair in measured if pair[0] in (matrix.GPU, matrix.CPU)]:
        picture = page.with_suffix(".svg")
        chart.draw(panels, picture)
        parts.append(f"![Our time over the fastest peer's, in every cell]({picture.name})")
    parts.append("## Every cell")
    parts.append("Times are of whole calls. In brackets is that side's largest error, in ulps.")
    for suite, results in measured:
        parts += _section(suite, results)
    page.write_text(head + "\n\n".join([_BEGIN, *parts, _END]) + tail)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: benchmarks/results/*.json")
    parser.add_argument("--page", type=Path, default=_HERE.parent / "docs" / "performance.md")
    options = parser.parse_args()
    try:
        if not (saved := records.load(options.files or _HERE.glob("results/*.json"))):
            raise ValueError("there are no results; save some in benchmarks/results/")
        publish(saved, options.page)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
