"""One curve for each group of rows, as `polytame fit --by` saves them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec import Struct

from polytame.errors import InputError, Option
from polytame.io.atomic import PathLike
from polytame.io.model_file.document import SIZE_LIMIT, write_model
from polytame.io.model_file.schema import Record, parsed, require
from polytame.models.curve.fit import Fit
from polytame.models.curve.record import curve_from, record_of

_HEADER_BYTES = 200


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
        groups, size = [], _HEADER_BYTES + len(json.dumps(self.by))
        for group, fit in self.items():
            groups.append({"group": group, "curve": record_of(fit)})
            if (size := size + len(json.dumps(groups[-1])) + 2) > SIZE_LIMIT:
                raise InputError(
                    f"A model file holds {SIZE_LIMIT >> 20} MB, which is {len(groups) - 1:,} of "
                    f"these {len(self):,} curves. Use fewer groups, or a low ",
                    Option("degree", "D", quote=""),
                    ".",
                )
        write_model(path, "groups", {"by": self.by, "groups": groups})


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
