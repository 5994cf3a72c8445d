"""How each score is printed, and which way is better."""

from collections.abc import Iterable, Sequence

from lightning_vos.studies.report.blocks import Cell

_MAIN = ("J&F", "J", "F", "J_box", "EAO", "A", "R", "failures", "F_score", "Pr", "Re", "AUC", "AO", "SR0.5", "SR0.75")
_MAIN_TOO = ("precision", "normalised_precision")
_PERCENT = ("J", "F", "AUC", "AO", "SR", *_MAIN_TOO)
_LOWER_IS_BETTER = ("R", "failures", "ms", "J_decay", "F_decay")
_FIXED = {"failures": 1, "ms": 1, **dict.fromkeys(("EAO", "A", "R", "F_score", "Pr", "Re"), 3)}


def main_metrics(names: Iterable[str]) -> list[str]:
    """Those that papers lead with, the headline first."""
    there = set(names)
    return [name for name in (*_MAIN, *_MAIN_TOO) if name in there]


def factor(metric: str) -> int:
    """Papers give DAVIS's, OTB's and GOT-10k's scores in percent, and VOT's as fractions."""
    name = metric.rpartition("/")[2]
    return 100 if name.startswith(_PERCENT) and name != "F_score" else 1


def sign(metric: str) -> int:
    return -1 if metric.rpartition("/")[2] in _LOWER_IS_BETTER else 1


def printed(metric: str, value: float, signed: bool = False) -> str:
    digits = 1 + signed if factor(metric) == 100 else _FIXED.get(metric.rpartition("/")[2])
    form = "+" * signed + (".4g" if digits is None else f".{digits}f")
    return format(value * factor(metric), form).replace("-", "−")


def column(metric: str, values: Sequence[float | None], mark_best: bool = True) -> list[Cell]:
    known = [sign(metric) * value for value in values if value is not None]
    best = sign(metric) * max(known) if mark_best and len(set(known)) > 1 else None
    return [
        Cell("–", "number") if value is None else Cell(printed(metric, value), _style(value, best), value=value)
        for value in values
    ]


def _style(value: float, best: float | None) -> str:
    return "best" if value == best else "number"
