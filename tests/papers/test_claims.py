from lagspec.files import read_result
from lagspec.papers.scorecard import scorecard


def test_verdicts_follow_the_numbers(root):
    table, claim = read_result(root / "results/reference/tables/var_sparse.csv"), "PGD at n = 1000"

    def verdict(**tables):
        card = scorecard([], **tables)
        return card.loc[card["claim"].str.startswith(claim), "verdict"].item()

    assert [verdict(var_sparse=table), verdict(var_sparse=table.assign(ee=0.6)), verdict()] == [
        "reproduced",
        "differs",
        "not run",
    ]


def test_the_reference_scorecard_is_what_its_tables_give(root):
    tables = {file.stem: read_result(file) for file in (root / "results/reference/tables").glob("*.csv")}
    stored = read_result(root / "results/reference/scorecard.csv")
    assert scorecard(["aal116", "power264"], **tables).to_numpy().tolist() == stored.to_numpy().tolist()
    assert "not run" not in set(stored["verdict"])
