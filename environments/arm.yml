# The libraries for `./tenon arm`, which cross-builds for linux-aarch64. DLPack is the host's header.
channels:
  - conda-forge
dependencies:
  - gflags=2.2.2
  - glog=0.7.1
  - libabseil=20260107.1
  - libgomp=15.2.0
  - libhwy=1.3.0
  - libstdcxx=15.2.0
