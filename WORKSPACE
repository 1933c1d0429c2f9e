workspace(name = "tenon")

load("//bazel:repos.bzl", "conda_prefix")

conda_prefix(name = "deps")
