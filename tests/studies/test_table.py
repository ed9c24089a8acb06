import numpy as np
import pandas as pd
import polars as pl

import polytame as pt


def test_frames_and_csv_hold_every_digit(tmp_path):
    table = pt.studies.bias_variance(bases=["power", "automatic"], repeats=2).table
    table.to_csv(tmp_path / "table.csv")
    saved = pl.read_csv(tmp_path / "table.csv")
    for frame in (
        pd.DataFrame(table),
        pl.DataFrame(table),
        table.to_pandas(),
        table.to_polars(),
        saved,
    ):
        assert list(frame.columns) == list(table)
        for name, values in table.items():
            np.testing.assert_array_equal(np.array(frame[name], values.dtype), values)
    assert "... 35 more rows" in repr(table)
