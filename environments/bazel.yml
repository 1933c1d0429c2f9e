# Apart from the libraries, because this package would hold Abseil at an older version.
channels:
  - conda-forge
dependencies:
  - bazel=7.7.1
