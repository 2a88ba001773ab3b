site_name: Mutatis
site_description: The mutation engine for neuroevolution
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core, plugins]
          options:
            extensions: [tests/api_pages.py]
            preload_modules: [mutatis_plugins]
            docstring_style: null
            show_root_toc_entry: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            show_source: false
            show_bases: true
            filters: ["!^_", "!^mutatis_"]
nav:
  - index.md
  - tutorial.md
  - Guide:
      - genomes.md
      - genes.md
      - mutation.md
      - experiments.md
      - noise.md
      - changing-fitness.md
      - runs.md
      - auto.md
      - simplify.md
      - search.md
      - parallel.md
      - convolution.md
  - Extend:
      - write-an-operator.md
      - activations.md
      - write-a-decoder.md
      - write-a-strategy.md
      - hooks.md
      - compiled-operators.md
  - Swap an encoding:
      - swap-an-encoding.md
      - write-an-encoding.md
  - Embed:
      - embed/index.md
      - embed/deap.md
      - embed/pymoo.md
      - embed/pyribs.md
      - embed/neat-python.md
      - embed/models.md
      - embed/convert.md
      - embed/gymnasium.md
      - embed/sklearn.md
  - Reference:
      - components.md
      - api.md
      - extension-api.md
      - glossary.md
      - files.md
      - limits.md
      - benchmarks.md
      - search-benchmarks.md
      - changelog.md
  - Project:
      - architecture.md
      - contributing.md
