# Installed together with libraries.yml: Python, the peers that tests compare with, the linters.
channels:
  - conda-forge
dependencies:
  - buildifier=8.5.1
  - clang-22=22.1
  - clang-format=22.1
  - clang-tools=22.1
  - cmake=4.4
  - mypy=1.20
  - nanobind=2.12
  - ninja=1.13
  - numpy=2.5
  - pip=26.2
  - pytest=9.1
  - python=3.13
  - pytorch-cpu=2.14.1
  - ruff=0.16
  - scikit-build-core=1.1
  - shellcheck=0.11
