"""Numbers and names as a reader wants them: a few digits, and words for what is not a number."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `predict` uses these words, and starts without SciPy
    from oddsmith.metrics.intervals import Figure

Format = Callable[[float], str]


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant figures, but never rounding away whole units."""
    if value is None or math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "infinite"
    if not 1e-6 <= abs(value) < 1e15:
        return "0" if abs(value) < 1e-12 else f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(float(f'{value:.{digits}g}')))), 0)}f}"


def trimmed(value: float, digits: int = 3) -> str:
    """The same without trailing zeros, for a number that someone chose."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def decimals(value: float) -> str:
    return f"{value:z,.2f}" if math.isfinite(value) else number(value)


def percent(share: float | None) -> str:
    """With more decimals the nearer it is to 0 or 100%, where small differences are large ratios."""
    if share is None or math.isnan(share):
        return "n/a"
    margin = min(share, 1 - share)
    places = 0 if margin < 1e-7 else 1 if margin >= 0.02 else max(2, -math.floor(math.log10(margin)) - 1)
    return f"{100 * share:z.{places}f}%"


def threshold(share: float) -> str:
    return f"{trimmed(100 * share, 5 if share > 0.99 else 3)}%"


def per_thousand(cost: float) -> str:
    return number(1000 * cost, 2)


def span(figure: "Figure", shown: Format = number) -> str:
    return f"{shown(figure.low)} to {shown(figure.high)}" if math.isfinite(figure.value) else ""


def with_span(figure: "Figure", shown: Format = number) -> str:
    return f"{shown(figure.value)} ({span(figure, shown)})" if span(figure) else shown(figure.value)


def name(label: Any, most: int = 60) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(label: Any) -> str:
    return f'"{name(label)}"'


def error_costs(miss: str, false_alarm: str) -> str:
    return f"a miss costs {miss}, a false alarm {false_alarm}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(items: Sequence[str], most: int = 3) -> str:
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
