"""Tables for Jupyter."""

from __future__ import annotations

from collections.abc import Iterable


def table(headers: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """An HTML table of any objects. Their text is escaped, since drivers choose some of it."""
    body = "".join(_row("td", cells) for cells in rows)
    return f"<table><thead>{_row('th', headers)}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Iterable[object]) -> str:
    from html import escape

    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"
