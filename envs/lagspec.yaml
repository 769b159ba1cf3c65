# What the jobs need under --sdm conda. They take lagspec and Snakemake from the installation that runs the workflow.
# The floors are those of pyproject.toml, and tests/test_packaging.py holds them equal.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - av >=16
  - beautifulsoup4 >=4.12
  - filelock >=3.16
  - jinja2 >=3.1.2
  - jsonschema >=4.20
  - matplotlib-base >=3.10.7
  - mne-base >=1.10
  - nibabel >=5.2
  - nilearn >=0.13
  - numba >=0.61.2
  - numpy >=2.2
  - openpyxl >=3.1
  - pandas >=2.2.3
  - pillow >=11
  - psutil >=6
  - py-opencv >=4.12
  - pyarrow >=17
  - pymatreader >=1
  - pyyaml >=6
  - rdata >=1
  - requests >=2.32.2
  - scikit-learn >=1.7
  - scipy >=1.15
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - urllib3 >=2.2
  - xlrd >=2.0.1
  - yfinance >=1
  - pip
  - pip:
      - noto-cjk-sans-jp-regular >=0.0.1
