"""One curve for each group of rows, as `polytame fit --by` saves them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec import Struct

from polytame.io.atomic import PathLike
from polytame.io.model_file.document import write_model
from polytame.io.model_file.schema import Record, parsed, require
from polytame.models.curve.fit import Fit
from polytame.models.curve.record import curve_from, record_of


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
        write_groups(path, self.by, {group: record_of(fit) for group, fit in self.items()})


def write_groups(path: PathLike, by: str, records: dict[str, Record]) -> None:
    groups = [{"group": group, "curve": record} for group, record in records.items()]
    write_model(path, "groups", {"by": by, "groups": groups})


class _Group(Struct):
    group: str
    curve: Record


class _GroupsRecord(Struct):
    by: str
    groups: list[_Group]


def groups_from(values: Record) -> Groups:
    record = parsed(values, _GroupsRecord)
    fits = {part.group: curve_from(Fit, part.curve) for part in record.groups}
    kinds = {(fit.names, fit.axis.kind) for fit in fits.values()}
    require(len(fits) == len(record.groups) and len(kinds) == 1, "groups")
    return Groups(record.by, fits)
