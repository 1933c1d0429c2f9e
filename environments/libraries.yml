# What building and running the C++ library and the command line needs.
channels:
  - conda-forge
dependencies:
  - benchmark=1.9.5
  - dlpack=1.3
  - gflags=2.3.1
  - glog=0.7.1
  - gtest=1.18
  - libabseil=20260526
  - libhwy=1.4.0
  - onednn=3.13.4
  - onnxruntime-cpp=1.24.2
