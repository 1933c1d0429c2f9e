# For `./tenon fuzz` alone: clang with libFuzzer.
channels:
  - conda-forge
dependencies:
  - clang-22=22.1
  - compiler-rt22=22.1
