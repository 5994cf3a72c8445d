"""One self-contained page that compares runs and shows studies."""

from lightning_vos.studies.report.blocks import Table
from lightning_vos.studies.report.page import write_report

__all__ = ["Table", "write_report"]
