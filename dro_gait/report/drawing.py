"""What all pictures share: their style, their colours and their way into the page."""

import base64
import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.figure import Figure

INK, GREY = "#1b1f24", "#6b7280"
# Okabe and Ito's, which readers with any common colour blindness can tell apart.
_PALETTE = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
_LONGEST_LABEL = 18


def colours_of(gaits: Sequence[str]) -> dict[str, str]:
    """With more than seven gaits, colours repeat, so pictures also name each gait in place."""
    return dict(zip(gaits, itertools.cycle(_PALETTE)))


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"


@contextmanager
def styled() -> Iterator[None]:
    """Names stay text: no dollar sign starts a formula, and the browser supplies the glyphs."""
    style = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 11}
    plain = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    with rc_context(style | plain), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def embedded(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
