import pandas as pd
import pytest

from lagspec import VAR, memory
from lagspec.analyses.dataset import Dataset
from lagspec.analyses.var.analysis import analyse
from lagspec.pipeline.entries import LARGE_BYTES, useful_threads


def test_an_analysis_whose_fit_alone_has_room_is_refused_before_that_fit(monkeypatch, rng):
    frame = pd.DataFrame(rng.standard_normal((50, 5000))).add_prefix("x")
    monkeypatch.setattr(memory, "available_memory", lambda: memory.Room(2.5 * 2**30, "free"))
    monkeypatch.setattr(VAR, "fit", lambda *_, **__: pytest.fail("The fit began."))
    with pytest.raises(MemoryError, match="whole analysis of a VAR of 5000 series"):
        analyse(Dataset(["wide.csv"], [frame], frame))


def test_only_large_files_take_several_threads(tmp_path):
    entry = {"path": str(tmp_path / "data.csv")}
    assert useful_threads(entry) == 1
    (tmp_path / "data.csv").write_bytes(bytes(LARGE_BYTES))
    assert useful_threads(entry) > 1
