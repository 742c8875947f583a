"""Figures as a Markdown table and as a chart."""

import math
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from .measure import Figure

BEGIN, END = "<!-- make bench writes from here -->", "<!-- to here -->"


def amount(value: float, unit: str) -> str:
    digits = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 3
    return f"{value:,.{digits}f} {unit}".strip()


def ratio(figure: Figure) -> str:
    times = figure.theirs / figure.ours
    return f"{times:.{0 if times >= 20 else 1 if times >= 1 else 2}f}×"


def row(figure: Figure) -> str:
    cells = [figure.what, amount(figure.ours, figure.unit), "", "", ""]
    if figure.baseline:
        cells[2:] = [figure.baseline, amount(figure.theirs, figure.unit), ratio(figure)]
    return f"| {' | '.join(cells)} |"


def hardware() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kib = int(Path("/proc/meminfo").read_text().split()[1])
    return (
        f"{len(models)} cores of {models[0] if models else 'unknown make'}, {kib / 2**20:.0f} GiB"
    )


def table(figures: Sequence[Figure], kubernetes: str) -> str:
    head = ["| | nodemark | Baseline | Its figure | Ratio |", "|---|--:|---|--:|--:|"]
    intro = f"On {hardware()}, shared with Kubernetes {kubernetes} and the benchmark itself."
    return "\n".join([intro, "", *head, *map(row, figures)])


def chart(figures: Sequence[Figure]) -> str:
    """A bar for each headline: how many times the baseline's figure is nodemark's, on a log scale."""
    shown = [figure for figure in figures if figure.charted]
    left, span, step = 210, 330, 34
    longest = max(math.log(figure.theirs / figure.ours) for figure in shown)
    height = 60 + step * len(shown)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 {height}" '
        'font-family="sans-serif" font-size="14" fill="#222">',
        f'<rect width="880" height="{height}" fill="#fff"/>',
        '<text x="16" y="28" font-weight="bold">'
        "Times faster or lighter than the baseline (logarithmic, from 1×)</text>",
    ]
    for index, figure in enumerate(shown):
        top = 46 + step * index
        width = span * max(math.log(figure.theirs / figure.ours), 0) / longest
        said = escape(f"{ratio(figure)} {figure.baseline.replace('`', '')}")
        lines += [
            f'<text x="{left - 10}" y="{top + 17}" text-anchor="end">{escape(figure.charted)}</text>',
            f'<rect x="{left}" y="{top}" width="{width:.0f}" height="24" fill="#326ce5"/>',
            f'<text x="{left + width + 8:.0f}" y="{top + 17}">{said}</text>',
        ]
    return "\n".join([*lines, "</svg>", ""])


def publish(figures: Sequence[Figure], kubernetes: str, docs: Path) -> None:
    page = docs / "performance.md"
    before, rest = page.read_text().split(BEGIN)
    page.write_text(f"{before}{BEGIN}\n{table(figures, kubernetes)}\n{END}{rest.split(END)[1]}")
    (docs / "performance.svg").write_text(chart(figures))
