name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      LAGSPEC_DATA_MIRROR: ${{ github.workspace }}/downloads
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: downloads
          key: data-${{ hashFiles('src/lagspec/data/manifest.tsv') }}
      - name: Fetch the papers' data, which the offline tests then use as their mirror
        run: pip install uv && uv run --locked snakemake data --cores 2
      - run: bash .ci/run
