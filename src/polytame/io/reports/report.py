"""What every `summary()` returns."""

import abc
import dataclasses
from dataclasses import dataclass
from typing import Any

from polytame.io.reports.html import as_html
from polytame.io.reports.layout import ReportLayout
from polytame.io.reports.text import as_text


@dataclass(frozen=True, repr=False)
class ShownReport(abc.ABC):
    """Fields that show as text, or as HTML in a notebook."""

    @abc.abstractmethod
    def layout(self) -> ReportLayout: ...

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        return as_text(self.layout())

    def _repr_html_(self) -> str:
        return as_html(self.layout())
