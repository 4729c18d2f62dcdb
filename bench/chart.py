"""Draws workloads' wall time and CPU as bars."""

from html import escape

from bench.contenders import TITLES
from bench.report import Results

PANELS = {
    "wall_seconds": "Wall time",
    "cpu_seconds": "All CPU, merges included",
    "server_cpu_seconds": "ClickHouse server CPU",
}
WAYS = ("plain", "tuned-native", "classic", "local", "ssh")
LABEL_WIDTH, PANEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, HEAD_HEIGHT = 170, 230, 160, 24, 58


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def section(results: Results, workload: str, ways: list[str], top: int) -> list[str]:
    """One row of panels, each scaled to its own longest bar."""
    shapes = [
        text(LABEL_WIDTH - 10, top + row * ROW_HEIGHT + 13, TITLES[way], 'text-anchor="end"')
        for row, way in enumerate(ways)
    ]
    for panel, (field, heading) in enumerate(PANELS.items()):
        x = LABEL_WIDTH + panel * PANEL_WIDTH
        values = [results.median(workload, way, field) or 0 for way in ways]
        shapes.append(text(x, top - 10, heading, 'fill="#57606a"'))
        for row, (way, value) in enumerate(zip(ways, values, strict=True)):
            y = top + row * ROW_HEIGHT
            length = max(1, BAR_WIDTH * value / (max(values) or 1))
            colour = "#0969da" if TITLES[way].startswith("partload") else "#afb8c1"
            shapes.append(
                f'<rect x="{x}" y="{y}" width="{length:.0f}" height="17" fill="{colour}"/>'
            )
            shapes.append(text(x + length + 6, y + 13, f"{value:.1f} s"))
    return shapes


def chart(results: Results, titles: dict[str, str]) -> str:
    """`titles` has one for each workload to draw."""
    shapes, height = [], 0
    for workload, title in titles.items():
        ways = [way for way in WAYS if (workload, way) in results.runs]
        shapes.append(text(12, height + 26, title, 'font-size="15" font-weight="bold"'))
        shapes += section(results, workload, ways, height + HEAD_HEIGHT)
        height += HEAD_HEIGHT + ROW_HEIGHT * len(ways)
    width, height = LABEL_WIDTH + PANEL_WIDTH * len(PANELS), height + 8
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">\n'
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
