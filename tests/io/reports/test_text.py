from polytame.io.reports.text import text_table


def test_columns_are_aligned_and_lines_end_in_no_spaces():
    rows = [["name", "n", "note"], ["a", "100", ""], ["longer", "2", "ok"]]
    assert text_table(rows, left=[0, 2], gap=2) == [
        "name      n  note",
        "a       100",
        "longer    2  ok",
    ]


def test_no_rows_give_no_lines():
    assert text_table([]) == []


def test_one_huge_cell_stays_whole_and_does_not_swell_the_other_lines():
    huge, *others = text_table([["x" * 100_000, "1"], *[["y", "2"]] * 1000])
    assert huge == "x" * 100_000 + "   1"
    assert max(map(len, others)) == 104
