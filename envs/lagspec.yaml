# What the jobs need under --sdm conda. They take lagspec itself from the installation that runs Snakemake.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - av >=14
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - nilearn >=0.12
  - numba >=0.61
  - numpy >=2
  - openpyxl >=3.1
  - pandas >=2.2
  - pillow >=10
  - pooch >=1.8
  - psutil >=6
  - pyarrow >=17
  - rdata >=0.11
  - requests >=2.32
  - scikit-learn >=1.6
  - scipy >=1.14
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - yfinance >=0.2.60
