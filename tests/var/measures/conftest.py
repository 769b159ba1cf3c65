import warnings

import numpy as np
import pandas as pd
import pytest
import rdata


@pytest.fixture(scope="session")
def markets(mirror):
    """Diebold and Yilmaz's (2012) daily log volatilities."""
    with warnings.catch_warnings(action="ignore"):  # rdata knows no class "zoo"
        values = rdata.read_rda(mirror / "panels/dy2012.rda")["dy2012"]
    return pd.DataFrame(np.asarray(values), columns=["Stocks", "Bonds", "Commodities", "FX"])
