"""What a new process pays for its imports and a first small fit."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd

DATA = "import numpy as np; x = np.random.default_rng(0).standard_normal((200, 20)); "
CALLS = {
    "lagspec VAR": "from lagspec import VAR; VAR().fit(x)",
    "lagspec DynamicPCA": "from lagspec import DynamicPCA; DynamicPCA().fit(x)",
    "lagspec RobustPCA": "from lagspec import RobustPCA; RobustPCA().fit(x)",
    "scikit-learn": "from sklearn.linear_model import Lasso; Lasso(0.1, precompute=True).fit(x[:-1], x[1:])",
    "celer": "from celer import Lasso; Lasso(0.1).fit(x[:-1], x[1:, 0])",
    "skglm": "from skglm import Lasso; Lasso(0.01).fit(x[:-1], x[1:, 0])",
    "pyrpca": "from pyrpca import rpca_pcp_ialm; rpca_pcp_ialm(x, 0.07, verbose=False)",
}


def first_calls() -> pd.DataFrame:
    """Seconds for each call's whole process: "first_ever" with an empty numba cache, then the best of two more."""
    rows = []
    for name, code in CALLS.items():
        with TemporaryDirectory() as numba_cache:
            first_ever = _process_seconds(code, numba_cache)
            later = min(_process_seconds(code, numba_cache) for _ in range(2))
        rows.append({"call": name, "first_ever": first_ever, "new_process": later})
    return pd.DataFrame(rows)


def _process_seconds(code: str, numba_cache: str) -> float:
    began = perf_counter()
    subprocess.run([sys.executable, "-c", DATA + code], env={**os.environ, "NUMBA_CACHE_DIR": numba_cache}, check=True)
    return perf_counter() - began
