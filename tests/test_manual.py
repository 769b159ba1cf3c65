"""The README and the tutorials run word for word on real data, and what they say of their results is true.

With LAGSPEC_REDRAW=1, the pictures that they make replace those in docs/images.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import mne
import mne_connectivity.viz
import numpy as np
import pytest
import statsmodels.api as sm
from snakemake.cli import get_argument_parser

import lagspec
from lagspec import cli, plots
from lagspec.data import examples
from lagspec.data.download import Store
from lagspec.data.transforms import transform_series
from lagspec.data.video import write_video
from lagspec.pipeline.config import load_config

ROOT = Path(__file__).parents[1]
LARGEST_PICTURE = 100_000  # bytes

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def offline_store(mirror, cache, *_):
    return Store(cache, str(mirror), offline=True)


@pytest.fixture
def folder(tmp_path, monkeypatch, mirror):
    """An empty current folder, in which downloads come from the mirror and never from the network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(examples, "Store", partial(offline_store, mirror))
    return tmp_path


def run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def check_pictures(page, made):
    """The page shows just the pictures that its code made."""
    shown = re.findall(r"images/(\w+\.png)", text_of(page))
    assert sorted(shown) == sorted(file.name for file in made)
    for file in made:
        if os.environ.get("LAGSPEC_REDRAW"):
            shutil.copy(file, ROOT / "docs/images")
        assert (ROOT / "docs/images" / file.name).stat().st_size < LARGEST_PICTURE


def test_the_readme(folder):
    names = run("README.md")
    check_pictures("README.md", list(folder.glob("*.png")))
    assert names["forecast"].mean.shape == (12, 115)
    assert set(names["forecast"].mean.index.year) == {2019}
    assert names["series"].index[-1] == names["forecast"].mean.index[-1]
    assert Path(re.search(r"lagspec analyze (\S+)`", text_of("README.md"))[1]).is_file()


def test_the_macro_tutorial(folder):
    page = "docs/tutorials/macro.md"
    names = run(page)
    check_pictures(page, list(folder.glob("*.png")))
    assert names["series"].shape == (720, 115)
    assert names["model"].coefs_.size == 26_450

    april = transform_series(names["levels"], "codes").loc["2020-04-01", ["INDPRO", "PAYEMS"]]
    assert (april < 5 * names["interval"].lower.loc["2020-04-01", april.index]).all()

    error = names["backtest"].scores["scaled_mse"]
    assert error["var"] < 0.7 * min(error["mean"], error["last"])
    assert error["var"] == pytest.approx(error["ar"], rel=0.1)

    response = names["band"].to_frame().loc["FEDFUNDS"]
    assert response.loc[("FEDFUNDS", 0), "mean"] == pytest.approx(0.5, abs=0.05)
    assert 12 <= response.loc["INDPRO", "mean"].idxmin() <= 24
    assert 12 <= response.loc["UNRATE", "mean"].idxmax() <= 24
    effects = response.loc[["INDPRO", "UNRATE"]]
    assert ((effects["lower"] <= 0) & (effects["upper"] >= 0)).mean() > 0.5


def test_the_eeg_tutorial(folder):
    page = "docs/tutorials/eeg.md"
    names = run(page)
    check_pictures(page, list(folder.glob("*.png")))
    assert names["power"].loc[6:14, "Oz"].idxmax() == 10
    assert set(names["loadings"]["strength"].nlargest(2).index) == {"Pz", "POz"}
    leads = names["loadings"].loc[["Fz", "Cz", "Pz", "Oz"], "lead"]
    assert leads.is_monotonic_decreasing
    assert leads["Fz"] - leads["Oz"] == pytest.approx(0.020, abs=0.003)
    assert names["links"].stack().nlargest(2).index.tolist() == [("T8", "CP6"), ("T7", "CP5")]
    assert names["links"].median().idxmax() == "P8"


def shell(commands):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-ec", commands],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def test_the_workflow_tutorial(folder):
    page = "docs/tutorials/workflow.md"
    exec(blocks(page, "python")[0], {})
    files = re.findall(r"Save this as `(\S+)`:\n\n```\w+\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)
    for name, content in files:
        Path(name).write_text(content)

    build, accept, change = blocks(page, "sh")
    for commands in (build, accept):
        done = shell(commands)
        assert done.returncode == 0, done.stdout[-3000:]
    results = folder / "results/datasets/markets"
    assert "has the largest autocorrelation" in (results / "index.html").read_text("utf-8")
    check_pictures(page, [results / "connectedness/connectedness.png", results / "memory/memory.png"])

    done = shell(change)
    assert done.returncode != 0
    assert re.search(r"connectedness/table\.csv, row 1 .* became", done.stdout), done.stdout[-3000:]
    assert "memory.csv, row" not in done.stdout


def translations(tool):
    """The rows of one tool's table, each as its name, ours, and the stated difference."""
    section = text_of("docs/other-tools.md").split(f"## {tool}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.+)` \| `(.+)` \|(.*)\|$", section, re.MULTILINE)
    assert len(rows) == section.count("\n|") - 2
    return rows


@pytest.fixture
def ours():
    """What the tables' right-hand sides use, on real quarterly growth rates."""
    macro = sm.datasets.macrodata.load_pandas().data
    growth = np.log(macro[["realgdp", "realcons", "realinv", "m1"]]).diff().dropna().reset_index(drop=True)
    series = growth.drop(columns="m1")
    data = {"X": series, "Z": growth[["m1"]], "model": lagspec.VAR(None, lags=4).fit(series)}
    library = {name: getattr(module, name) for module in (lagspec, plots) for name in module.__all__}
    return library | data


def test_statsmodels_names_give_the_same_numbers_unless_a_difference_is_stated(ours):
    theirs = ours | {"VAR": sm.tsa.VAR, "results": sm.tsa.VAR(ours["X"]).fit(4)}
    for their_name, our_name, difference in translations("statsmodels"):
        expected = eval(their_name, theirs)
        found = eval(our_name, ours)
        if difference.strip():
            continue
        if isinstance(found, lagspec.VAR):
            expected = expected.coefs
            found = found.coefs_
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-10, err_msg=our_name)
    shares = theirs["results"].fevd(10).decomp.swapaxes(0, 1)
    np.testing.assert_allclose(ours["model"].variance_decomposition(10), shares, atol=1e-10)


def test_our_names_for_bigvar_run(ours):
    for _, our_name, _ in translations("BigVAR"):
        found = eval(our_name, ours)
        if isinstance(found, lagspec.VAR):
            assert np.isfinite(found.fit(ours["X"]).coefs_).all()


@pytest.mark.filterwarnings("ignore:There were no Annotations")
def test_mne_connectivity_names_run_and_our_coherence_is_the_square_of_theirs(ours, rng):
    process = lagspec.VARProcess(np.array([[0.5, 0, 0], [0.8, 0.3, 0], [0, 0, 0.4]]))
    trials = np.asarray(process.simulate(20 * 200, random_state=rng)).reshape(20, 200, 3)
    epochs = mne.EpochsArray(trials.swapaxes(1, 2), mne.create_info(3, 100, "eeg"))
    ours = ours | {"epochs": epochs, "model": lagspec.VAR(None).fit(epochs)}
    conn = mne_connectivity.vector_auto_regression(epochs, model="avg-epochs")
    theirs = ours | vars(mne_connectivity) | {"conn": conn}
    for their_name, our_name, _ in translations("mne-connectivity"):
        eval(their_name, theirs)
        eval(our_name, ours)
    coherence = mne_connectivity.spectral_connectivity_epochs(epochs, fmin=8, fmax=12, faverage=True)
    squared = ours["model"].spectral("coherence").band(8, 12).iloc[1, 0]
    assert squared == pytest.approx(coherence.get_data("dense")[1, 0, 0] ** 2, abs=0.07)


def test_the_reference_has_every_public_name_and_all_that_the_examples_import():
    reference = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    listed = [resolve_name(name) for name in re.findall(r"^::: (.+)$", reference, re.MULTILINE)]
    listed += [getattr(plots, name) for name in plots.__all__]
    used = {name: getattr(lagspec, name) for name in lagspec.__all__}
    for page in pages_with_examples():
        for line in re.findall(r"^from lagspec(?!\.benchmarks).*$", text_of(page), re.MULTILINE):
            exec(line, {}, used)
    assert [name for name, value in used.items() if callable(value) and value not in listed] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text_of("README.md")] == []


def pages_with_examples():
    pages = [page.relative_to(ROOT).as_posix() for pattern in ("*.md", "docs/**/*.md") for page in ROOT.glob(pattern)]
    return sorted(page for page in pages if blocks(page, "python"))


@pytest.mark.parametrize("page", [page for page in pages_with_examples() if not re.search("README|tutorials", page)])
def test_the_examples_of_every_other_page_run_on_the_data_that_the_manual_gives(page, folder, rng):
    run("docs/index.md")
    write_video("clip.mp4", rng.integers(100, 110, (12, 32, 48), np.uint8))
    assert run(page).keys() - {"__builtins__"}


def commands(program):
    """The arguments of each line of the manual that runs this program."""
    pages = [page.relative_to(ROOT) for pattern in ("*.md", "docs/*.md") for page in ROOT.glob(pattern)]
    lines = "".join(block for page in pages for block in blocks(page, "sh"))
    found = re.findall(rf"^(?:\./uv run (?:--group \w+ )?)?{program} (.+)$", lines, re.MULTILINE)
    assert found
    return [shlex.split(arguments, comments=True) for arguments in found]


@pytest.mark.parametrize("arguments", commands("lagspec analyze"), ids=" ".join)
def test_a_command_on_a_readers_own_file_has_valid_options(arguments):
    options = cli._parser().parse_args(["analyze", *arguments])
    assert load_config({"datasets": {"mine": cli._entry(options)}})["datasets"]["mine"]["path"]


def test_snakemake_knows_every_option_and_target_that_the_manual_names(tmp_path):
    targets = re.findall(r"`(\w+)`(?=[,| ]*[`|])", text_of("docs/index.md").split("| Target |")[1].split("\n## ")[0])
    assert {"papers", "benchmark"} <= set(targets)
    for arguments in commands("snakemake") + commands("lagspec reproduce"):
        options = get_argument_parser().parse_args([word for word in arguments if word != "--slurm"])
        targets += options.targets
    command = [*cli.SNAKEMAKE, *set(targets), "--dry-run", "--cores", "2", "--config", "offline=true"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
