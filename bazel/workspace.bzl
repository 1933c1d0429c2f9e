"""What a workspace calls to use tenon."""

load(":cuda_toolkit.bzl", "cuda_toolkit")
load(":repos.bzl", "conda_prefix")

# buildifier: disable=unnamed-macro
def tenon_dependencies():
    """Makes @tenon_deps from $TENON_PREFIX, and @tenon_cuda from the nvcc on $PATH."""
    conda_prefix(name = "tenon_deps")
    cuda_toolkit(name = "tenon_cuda")
