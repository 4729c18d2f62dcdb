"""Shows a load's progress on one line of a terminal or a notebook."""

import sys
from typing import Any


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressLine:
    def __init__(self) -> None:
        self._width = 0

    def show(self, event: dict[str, Any]) -> None:
        text = f"read {event['rows_read']:,} rows"
        if total := event["total_bytes"]:
            # The load is whole only when it has returned.
            text += f" ({min(99, event['read_bytes'] * 100 // total)}%)"
        text += f"; parts: {event['parts_staged']:,} staged, {event['parts_attached']:,} attached"
        self._write(text, "")

    def finish(self, summary: dict[str, Any] | None) -> None:
        """`summary` is None after a failure."""
        if summary and summary["status"] in ("loaded", "loaded_with_rejects"):
            self._write(f"Loaded {summary['rows_attached']:,} rows into {summary['table']}.", "\n")
        elif self._width:
            self._write("", "\r")

    def _write(self, text: str, end: str) -> None:
        print("\r" + text.ljust(self._width), end=end, file=sys.stderr, flush=True)
        self._width = len(text)
