"""A suite's results as rows of text, for the terminal and for the docs."""

from .records import OURS, Outcome, Record, Results, fault
from .settings import MIB
from .suite import Suite
from .targets import Verdict, figure_of


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def _outcome_text(outcome: Outcome) -> str:
    figures = [duration(outcome["seconds"])] if "seconds" in outcome else []
    if "extra_bytes" in outcome:
        figures.append(f"{outcome['extra_bytes'] / MIB:.0f} MiB")
    if not (text := ", ".join(figures)):
        return "not installed" if "missing" in outcome else "failed"
    if "ulps" not in outcome:
        return text
    return f"{text} ({outcome['ulps']:{'.0f' if outcome['ulps'] < 1e5 else '.0e'}})"


def row(suite: Suite, cell: Record) -> dict[str, str]:
    """Each side's time, with its error in ulps, then the suite's ratios."""
    columns = {
        name: _outcome_text(outcome)
        for name, outcome in cell["sides"].items()
        if suite.shown is None or name in suite.shown
    }
    for name, figure in suite.ratios.items():
        if (value := figure_of(cell, figure)) is not None:
            columns[name] = f"{value:.2f}"
    return columns


def machine(suite: Suite, results: Results) -> str:
    return results["device"] if suite.resident else results["host"]


def faults(cell: Record) -> list[str]:
    sides = cell["sides"].items()
    return [f"{cell['name']}, {name}: {why}" for name, side in sides if (why := fault(side))]


def verdicts(suite: Suite, results: Results) -> list[Verdict]:
    return [target.judge(results["cells"]) for target in suite.targets]


def absent(results: Results) -> list[str]:
    """The peers that are missing from some cell, which the verdicts therefore overlook."""
    sides = [item for cell in results["cells"] for item in cell["sides"].items()]
    return sorted({name for name, side in sides if not side["ours"] and "seconds" not in side})


def how_it_ran(side: Outcome) -> str:
    """What profile() said of a side's first call."""
    words = [side.get("kernel", "no kernel"), side.get("path")]
    if "redone" in side:
        words.append(f"{side['redone']} redone")
    return ", ".join(filter(None, words))


def cell_lines(suite: Suite, cell: Record, kernels: bool) -> list[str]:
    columns = [f"{name} {text}" for name, text in row(suite, cell).items()]
    ours = cell["sides"].get(OURS) or next(iter(cell["sides"].values()), Outcome())
    if kernels and "kernel" in ours:
        columns.append(
            f"{how_it_ran(ours)}: {duration(ours['kernel_seconds'])} on {ours['ran_on']}"
        )
    return [f"{cell['name']:28} {' | '.join(columns)}", *(f"  ! {why}" for why in faults(cell))]


def verdict_lines(suite: Suite, results: Results) -> list[str]:
    lines = []
    for verdict in verdicts(suite, results):
        figures = ", ".join(filter(None, (verdict.measured, verdict.bound)))
        lines.append(f"{verdict.status.upper():12} {suite.name}: {verdict.target}: {figures}")
        if misses := verdict.misses:
            more = f" and {len(misses) - 4} more" if len(misses) > 4 else ""
            lines.append(f"{'':12}   {'; '.join(misses[:4])}{more}")
    if without := absent(results):
        lines.append(f"{'':12} {suite.name} ran, in some cells, without: {', '.join(without)}")
    return lines + suite.report(results["cells"])
