# `snakemake examples` builds a page for each of these, under results/datasets/. To start from one, copy it under
# `datasets` in your own config. config/README.md describes every key, and docs/datasets.md gives the data's terms.

examples:
  # FRED-MD (McCracken and Ng 2016), from the R package BVAR. Modified ODC-BY 1.0.
  example_fred_md:
    url: https://raw.githubusercontent.com/cran/BVAR/aeb14b44b1ab037b3c00aa1d2b0b7035dead11dc/data/fred_md.rda
    sha256: 416475720549a1a8ff99ecbf315b22e13ebfc2da974a677774c5f607d523aa0d
    companions:
      - url: https://raw.githubusercontent.com/cran/BVAR/aeb14b44b1ab037b3c00aa1d2b0b7035dead11dc/inst/fred_trans.csv
        sha256: 890db0afc881b029e435d482d1219095710507ea07fca99fbcc92fc027621c3d
    dates: {first: 1959-01, every: month}
    codes: {file: fred_trans.csv, column: fred_md}
    var: {series: [INDPRO, UNRATE, PAYEMS, CPIAUCSL, FEDFUNDS, HOUST]}

  # The same data: a shock to the federal funds rate, which moves output and prices only from the next month on.
  example_monetary_shock:
    url: https://raw.githubusercontent.com/cran/BVAR/aeb14b44b1ab037b3c00aa1d2b0b7035dead11dc/data/fred_md.rda
    sha256: 416475720549a1a8ff99ecbf315b22e13ebfc2da974a677774c5f607d523aa0d
    dates: {first: 1959-01, every: month}
    start: 1965-01
    end: 1995-06
    columns: [INDPRO, UNRATE, CPIAUCSL, PPICMM, FEDFUNDS, NONBORRES, M1SL]
    transform: [log]
    transform_of: {UNRATE: [], FEDFUNDS: []}
    analyses: [responses]
    var: {structure: none, lags: 12}
    responses: {shocks: [FEDFUNDS], kind: orthogonalized, steps: 48}

  # The log volatilities of four US markets (Diebold and Yilmaz 2012), from the R package ConnectednessApproach. GPL-3.
  example_volatility:
    url: https://raw.githubusercontent.com/cran/ConnectednessApproach/de4668d2eed7e029573f94ac3c63710f6ad5b0f3/data/dy2012.rda
    sha256: 6ba9db7cbeab6a897925cd6ad10fa8bc4883142e9958eb041744587dbc00043a
    analyses: [connectedness]
    var: {structure: none, lags: 4}
    connectedness: {steps: 10, window: 200}

  # EEGLAB's tutorial recording (Delorme and Makeig 2004), published with that program. Its own terms were not checked.
  example_eeg:
    url: https://raw.githubusercontent.com/sccn/eeglab/94b8557aa27484c4e2cb4775315802d420b93f32/sample_data/eeglab_data.set
    sha256: 27594dc378685d25d5f5f762f4f8332e7a3d988b6d5d41832bb2252d93988718
    companions:
      - url: https://raw.githubusercontent.com/sccn/eeglab/94b8557aa27484c4e2cb4775315802d420b93f32/sample_data/eeglab_data.fdt
        sha256: 3ec388b9a080c723c00cd380403d64cc754929d828375bbd53bd83b468136759
    drop: [EOG1, EOG2]
    analyses: [spectral]
    var: {structure: none, lags: 12}
    spectral: {measures: [pdc, coherence], highest: 40}
