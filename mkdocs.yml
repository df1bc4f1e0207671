site_name: safeio
site_description: A fast CPU training-data loader that never dies without saying why
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # One entry of a docstring may describe several arguments.
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - Installing: install.md
  - Guides:
      - guides/classification.md
      - guides/detection.md
      - guides/self-supervised.md
      - guides/hdf5.md
      - guides/remote-shards.md
      - guides/from-dataloader.md
      - guides/from-mxnet.md
      - examples.md
  - API:
      - api/loader.md
      - api/sources.md
      - api/transforms.md
      - api/errors.md
      - api/frameworks.md
      - api/mxnet.md
  - Loading:
      - loader.md
      - errors.md
      - resuming.md
      - pytorch.md
      - trainers.md
      - ray.md
      - mxnet.md
      - mxnet-names.md
      - command-line.md
  - Transforming:
      - transforms.md
      - recipes.md
      - originals.md
      - roles.md
      - depth.md
      - volumes.md
  - Formats:
      - images.md
      - folders.md
      - python-data.md
      - records.md
      - shards.md
      - parquet.md
      - detection.md
      - hdf5.md
      - lmdb.md
      - cntk.md
      - kaldi.md
  - Storage:
      - storage.md
      - remote.md
      - cache.md
  - Limits and figures:
      - reliability.md
      - performance.md
  - Developing:
      - architecture.md
      - contributing.md
