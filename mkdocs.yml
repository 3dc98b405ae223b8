site_name: densitas
site_description: Density estimation that is right by default and fast
strict: true
use_directory_urls: false
exclude_docs: "*.py*"

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site. Pygments colours the code instead.

nav:
  - Start here: index.md
  - Moving from other libraries: migrating.md
  - Densities:
      - kernels.md
      - bandwidth.md
      - histograms.md
      - neighbors.md
      - families.md
      - bayes.md
  - Using them:
      - questions.md
      - decisions.md
      - plots.md
      - saving.md
      - command-line.md
      - scale.md
  - Reference:
      - reference.md
      - accuracy.md
      - limits.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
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
            docstring_section_style: list
            # Types are in the docstrings, and one entry may describe several parameters.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            extensions: [docs/shared_entries.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
