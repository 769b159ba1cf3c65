import subprocess

import pytest
from snakemake.cli import parse_args

from lagspec.cli import SNAKEMAKE, main
from lagspec.pipeline.home import HOME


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


@pytest.mark.parametrize("given", [[], ["--config", "offline=true"], ["-C", "offline=true", "--quiet"]])
def test_accept_runs_the_size_that_it_accepts(given, monkeypatch):
    commands = []
    monkeypatch.chdir(HOME)
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 1)
    assert main(["accept", "smoke", *given]) == 1
    _, options = parse_args(commands[0][len(SNAKEMAKE) :])
    assert set(options.config) == {"size=smoke", *given[1:2]}
