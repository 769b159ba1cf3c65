"""The example datasets: their numbers, and the published ones among them."""

import pytest

from lagspec.files import read_result
from lagspec.pipeline.regression import check_datasets, dataset_differences


def test_the_examples_give_their_pages_and_their_numbers_have_not_moved(project, mirror, root):
    project.run("examples", config={"data_mirror": str(mirror)})
    results = project.folder / "results/datasets"
    lines = dataset_differences(results, root / "tests/expected_examples")
    assert not lines, "\n".join([*lines, "If the change is meant: ./uv run lagspec accept examples"])

    # As Diebold and Yilmaz's table is printed by R's Spillover package.
    table = read_result(results / "example_volatility/connectedness/table.csv")
    assert table.iloc[0, 1:5].tolist() == pytest.approx([88.757, 7.291, 0.345, 3.606], abs=1e-3)
    assert "12.6% of a series" in (results / "example_volatility/index.html").read_text()
    responses = read_result(results / "example_monetary_shock/responses/responses.csv").set_index(["series", "step"])
    per_point = responses["response"] / responses.loc[("FEDFUNDS", 0), "response"]
    assert per_point["INDPRO", 24] == pytest.approx(-0.43, abs=0.02)
    assert "peaks at 10 Hz (in the alpha band)" in (results / "example_eeg/index.html").read_text()
    assert "1959-01-01 to 2023-09-01" in (results / "example_fred_md/index.html").read_text()


def test_a_moved_or_missing_table_of_a_dataset_fails_its_check(tmp_path):
    for name, value in {"accepted": 1.0001, "same": 1.0002, "moved": 1.1}.items():
        (tmp_path / name / "x/var").mkdir(parents=True)
        (tmp_path / name / "x/var/forecast.csv").write_text(f"series,forecast\na,{value}\n")
    accepted = str(tmp_path / "accepted")
    assert "matches" in check_datasets(str(tmp_path / "same"), accepted)
    with pytest.raises(ValueError, match=r"x/var/forecast.csv, row 1 \(series=a\), column forecast: 1.0001 became 1.1"):
        check_datasets(str(tmp_path / "moved"), accepted)
    with pytest.raises(ValueError, match="is missing"):
        check_datasets(str(tmp_path / "none"), accepted)
    with pytest.raises(ValueError, match="holds no CSV"):
        check_datasets(accepted, str(tmp_path / "none"))
