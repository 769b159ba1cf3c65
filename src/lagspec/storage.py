"""Saved models: an .npz file of arrays and one JSON header, with no pickle."""

import json
import os
import zlib
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

import numpy as np

from lagspec.encoding import decode, encode
from lagspec.files import write_result

FORMAT_VERSION = 1
HEADER = "lagspec"  # the name of the array that holds the JSON

# A file names its model by one of these keys, so it cannot make `load` import anything else.
MODELS = {
    "VAR": "lagspec.var.estimator:VAR",
    "DynamicPCA": "lagspec.spectral.estimator:DynamicPCA",
}


class ModelFileError(ValueError):
    """A file is not a whole model in a format that this version of lagspec reads."""


def write_model(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Write a model's state. An earlier file at the path is replaced only once the new one is whole.

    Parameters
    ----------
    path : str or path
        The file to write. No suffix is added.
    kind : str
        A key of `MODELS`.
    state : dict
        What the model's `from_state` needs, in values that `lagspec.encoding.encode` takes.
    """
    arrays: dict[str, np.ndarray] = {}
    header = {"format": FORMAT_VERSION, "model": kind, "state": encode(state, arrays)}
    arrays[HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    write_result(partial(_write_arrays, arrays), Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `VAR.save` or `DynamicPCA.save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        The saved file.

    Returns
    -------
    VAR or DynamicPCA
        The fitted model, without its training data.

    Raises
    ------
    ModelFileError
        If the file is cut short or damaged, is not a saved model, or is from a newer lagspec.
    """
    arrays = _read_arrays(Path(path))
    if HEADER not in arrays:
        raise ModelFileError(f"{path} is an .npz file, but not a model that lagspec saved.")
    try:
        header = json.loads(arrays[HEADER].tobytes())
        if header["format"] <= FORMAT_VERSION:
            model_class = resolve_name(MODELS[header["model"]])
            return model_class.from_state(decode(header["state"], arrays))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged: its content is not that of a saved model ({error!r}).") from error
    raise ModelFileError(
        f"{path} has format {header['format']}, from a newer lagspec. "
        f"This version reads formats up to {FORMAT_VERSION}, so upgrade it."
    )


def _write_arrays(arrays: dict[str, Any], path: Path) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
        file.flush()
        os.fsync(file.fileno())


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
        except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
            raise ModelFileError(
                f"{path} is not a model that lagspec saved, or it was cut short or damaged ({error})."
            ) from error
