"""The line that `SameDiff.fit` keeps up to date on a terminal."""

from __future__ import annotations

import sys
import time

_BAR_WIDTH = 20
_SECONDS_BETWEEN_DRAWS = 0.1


class Progress:
    """Redraws one line on stderr. With `shown=None` it does so only if stderr is a terminal."""

    def __init__(self, epochs: int, shown: bool | None) -> None:
        self._stream = sys.stderr
        self._shown = self._stream is not None and (self._stream.isatty() if shown is None else shown)
        self._epochs = epochs
        self._started = time.monotonic()
        self._next_draw = self._started
        self._width = 0

    def batch_done(self, epoch: int, fraction: float | None, loss: float) -> None:
        """Show how far the epoch is; `fraction` is None if its length is unknown."""
        if self._shown and time.monotonic() >= self._next_draw:
            self._draw(epoch, fraction, f"loss {loss:.4g}")

    def epoch_done(self, epoch: int, loss: float, validation_loss: float | None) -> None:
        """Show an epoch's results."""
        if self._shown:
            validation = "" if validation_loss is None else f"  validation {validation_loss:.4g}"
            self._draw(epoch, 1.0, f"loss {loss:.4g}{validation}")

    def close(self) -> None:
        """End the line, so that later output starts on its own."""
        if self._width:
            print(file=self._stream, flush=True)

    def _draw(self, epoch: int, fraction: float | None, figures: str) -> None:
        now = time.monotonic()
        self._next_draw = now + _SECONDS_BETWEEN_DRAWS
        bar = "" if fraction is None else f" [{'#' * round(fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}]"
        line = f"epoch {epoch + 1}/{self._epochs}{bar}  {figures}  {now - self._started:.0f}s"
        print("\r" + line.ljust(self._width), end="", file=self._stream, flush=True)
        self._width = len(line)
