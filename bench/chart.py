"""Draws one workload's wall time and server CPU as bars."""

from html import escape

from bench.contenders import TITLES
from bench.report import Results

PANELS = {"wall_seconds": "Wall time", "server_cpu_seconds": "ClickHouse server CPU"}
LABEL_WIDTH, PANEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 190, 290, 220, 28, 66


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def chart(results: Results, workload: str, title: str) -> str:
    ways = [way for way in TITLES if (workload, way) in results.runs]
    width, height = LABEL_WIDTH + PANEL_WIDTH * len(PANELS), TOP + ROW_HEIGHT * len(ways) + 8
    shapes = [
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
    ]
    for row, way in enumerate(ways):
        y = TOP + row * ROW_HEIGHT + 14
        shapes.append(text(LABEL_WIDTH - 10, y, TITLES[way], 'text-anchor="end"'))
    for panel, (field, heading) in enumerate(PANELS.items()):
        x = LABEL_WIDTH + panel * PANEL_WIDTH
        values = [results.median(workload, way, field) or 0 for way in ways]
        shapes.append(text(x, TOP - 12, f"{heading}, less is better", 'fill="#57606a"'))
        for row, (way, value) in enumerate(zip(ways, values, strict=True)):
            y = TOP + row * ROW_HEIGHT
            length = max(1, BAR_WIDTH * value / (max(values) or 1))
            colour = "#0969da" if TITLES[way].startswith("partload") else "#afb8c1"
            shapes.append(
                f'<rect x="{x}" y="{y}" width="{length:.0f}" height="19" fill="{colour}"/>'
            )
            shapes.append(text(x + length + 6, y + 14, f"{value:.1f} s"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
