import pytest

from lagspec.cli import main


@pytest.mark.parametrize(
    ("command", "hint"), [([], "analyze"), (["analyze"], "--transform"), (["reproduce"], "size=smoke")]
)
def test_help(command, hint, capsys):
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    assert hint in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "No file matches absent.csv"),
        (["a.csv", "--set", "var.lag=2"], "Did you mean 'lags'"),
        (["a.csv", "--set", "lags"], "KEY=VALUE"),
        (["a.csv", "--name", "../x"], "a name is"),
    ],
)
def test_a_common_failure_is_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").touch()
    assert main(["analyze", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
