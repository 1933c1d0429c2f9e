workspace(name = "tenon")

load("//bazel:workspace.bzl", "tenon_dependencies")

tenon_dependencies()
