"""One curve for each group of rows, as `polytame fit --by` saves them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from polytame.curve.fit import Fit
from polytame.curve.record import curve_from, record_of
from polytame.io.atomic import PathLike
from polytame.io.model_file import Fields, write_model


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Mapping[str, Fit]):
    """Maps each group's name to its curve. `by` names the column that holds the groups."""

    by: str
    fits: dict[str, Fit]

    def __getitem__(self, group: str) -> Fit:
        return self.fits[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        return f"<Groups: {len(self):,} curves by {self.by!r}>"

    def save(self, path: PathLike) -> None:
        """Write every curve to one JSON file that `pt.load` reads back exactly."""
        groups = [{"group": group, "curve": record_of(fit)} for group, fit in self.items()]
        write_model(path, "groups", {"by": self.by, "groups": groups})


def groups_from(record: Fields) -> Groups:
    parts = record.parts("groups")
    fits = {part.text("group"): curve_from(Fit, part.part("curve")) for part in parts}
    kinds = {(fit.names, fit.axis.kind) for fit in fits.values()}
    record.require(len(fits) == len(parts) and len(kinds) == 1, "groups")
    return Groups(record.text("by"), fits)
