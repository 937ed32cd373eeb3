site_name: lobekit
site_description: Source separation and feature learning that keep learning on a microcontroller
strict: true
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.superfences, { toc: { permalink: true } }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            filters: ["!^_"]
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
