site_name: lagspec
site_description: Vector autoregressions, dynamic PCA and robust PCA for many time series
site_dir: results/manual
use_directory_urls: false  # so that the site opens from a folder, with no server
strict: true
hooks: [.ci/site_layout.py]  # the paths below start from the repository's root
watch: [README.md, config, src]

not_in_nav: /results/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # web fonts would need the network
  features: [navigation.sections, navigation.footer, content.code.copy, toc.integrate]

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # short entries, "name : text", give no type
            docstring_section_style: list
            extensions: [.ci/site_docstrings.py]
            filters: ["!^_", "!^(from|to)_state$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Overview: README.md
  - Where to start: docs/index.md
  - Installing: docs/install.md
  - Tutorials:
      - Macro forecasts and shocks: docs/tutorials/macro.md
      - Brain recordings: docs/tutorials/eeg.md
      - A dataset and a rule of your own: docs/tutorials/workflow.md
  - The library:
      - docs/reading.md
      - docs/var.md
      - docs/forecasting.md
      - docs/networks.md
      - docs/measures.md
      - docs/dynamic-pca.md
      - docs/robust-pca.md
      - docs/other-tools.md
  - The workflow:
      - docs/datasets.md
      - config/README.md
      - docs/reproducing.md
      - docs/downloads.md
      - docs/clusters.md
  - Evidence:
      - docs/calibration.md
      - docs/performance.md
  - API reference:
      - docs/api/var.md
      - docs/api/results.md
      - docs/api/components.md
      - docs/api/data.md
      - docs/api/plots.md
      - docs/api/solvers.md
  - The project:
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
