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
      - search.md
      - parallel.md
      - convolution.md
  - Extend:
      - write-an-operator.md
      - activations.md
      - write-a-decoder.md
      - write-a-strategy.md
      - hooks.md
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
  - Reference:
      - components.md
      - api.md
      - files.md
      - limits.md
      - benchmarks.md
      - changelog.md
  - Project:
      - architecture.md
      - contributing.md
