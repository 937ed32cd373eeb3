site_name: lobekit
site_description: Source separation and feature learning that keep learning on a microcontroller
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false }  # base classes describe shared ones
            filters: ["!^_"]
            force_inspection: true  # the package's folders are not named as its modules are
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - Guide:
      - guide/tutorial.md
      - guide/cleaning.md
      - guide/foetal.md
      - guide/vibration.md
      - guide/separating.md
      - guide/boards.md
      - guide/learners.md
  - Reference:
      - reference/python.md
      - reference/api.md
      - reference/cli.md
      - reference/c-api.md
      - reference/own-firmware.md
      - reference/files.md
      - reference/number-formats.md
      - reference/stored-formats.md
      - reference/boards.md
      - reference/serial.md
      - reference/online-ica.md
      - reference/lca.md
      - reference/ccipca.md
      - reference/infomax.md
      - reference/papers.md
      - reference/speed.md
      - reference/promises.md
  - Internals:
      - internals/architecture.md
      - internals/overflow.md
      - internals/gradient-ica.md
      - internals/lca.md
      - internals/ccipca-infomax.md
      - internals/auto-cleaner.md
      - internals/foetal.md
      - internals/vibration.md
