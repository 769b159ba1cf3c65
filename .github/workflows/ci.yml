name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    name: ${{ matrix.script }} on Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 75 # a first fetch may have to wait out a rate limit
    strategy:
      fail-fast: false
      matrix:
        include:
          - { script: run, python: "3.11" }
          - { script: run, python: "3.13" }
          - { script: floors, python: "3.11" }
    env:
      LAGSPEC_DATA_MIRROR: ${{ github.workspace }}/downloads
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v5
        with:
          path: downloads
          key: data-${{ hashFiles('src/lagspec/data/manifest.tsv') }}
      - name: Fetch every pinned file, which the offline tests then use as their mirror
        run: >-
          ./uv run --locked python -c
          'from lagspec.data.download import Store, pinned; Store("downloads").fetch_all(pinned(""))'
      - run: bash .ci/${{ matrix.script }}
