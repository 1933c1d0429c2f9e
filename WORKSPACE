workspace(name = "tenon")

load("//bazel:cuda_toolkit.bzl", "cuda_toolkit")
load("//bazel:repos.bzl", "conda_prefix")

conda_prefix(name = "deps")

cuda_toolkit(name = "cuda")
