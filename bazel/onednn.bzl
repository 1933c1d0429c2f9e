"""Whether this build has the oneDNN backend."""

load("@tenon_deps//:found.bzl", "HAS_ONEDNN")

def if_onednn(items, otherwise = []):
    """`items`, but `otherwise` under --define=onednn=off or where the environment lacks oneDNN."""
    return select({
        Label("//bazel:onednn_off"): otherwise,
        "//conditions:default": items if HAS_ONEDNN else otherwise,
    })
