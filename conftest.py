import pytest


@pytest.fixture(autouse=True)
def _run_docstring_examples_in_a_scratch_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
