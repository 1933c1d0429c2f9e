"""How tenon's C++ is compiled. CMakeLists.txt keeps the same flags."""

load(":selection.bzl", "selection_settings")

# GCC takes the unused part of an absl::InlinedVector for an uninitialised read.
_WARNINGS = ["-Wall", "-Wextra", "-Wno-maybe-uninitialized", "-Wno-unknown-warning-option"]

def tenon_copts(optimize = "-O2"):
    """Compiler flags. A fused a*b+c would move bin edges and differ between machines."""
    return ["-ffp-contract=off"] + _WARNINGS + select({
        Label("//bazel:sanitize"): ["-O1"],
        "//conditions:default": [optimize],
    })

def tenon_library(name, optimize = "-O2", copts = [], **kwargs):
    """A library whose headers are included as tenon/<path>.

    Ops and kernels register from static initialisers, so every object is always linked.

    Args:
      name: The target's name.
      optimize: The optimisation flag, outside the sanitizer build.
      copts: More compiler flags.
      **kwargs: As for cc_library.
    """
    native.cc_library(
        name = name,
        alwayslink = True,
        copts = tenon_copts(optimize) + copts,
        include_prefix = "tenon",
        linkstatic = True,
        strip_include_prefix = "/",
        **(selection_settings() | kwargs)
    )

def tenon_binary(name, **kwargs):
    """A program."""
    native.cc_binary(name = name, copts = tenon_copts(), **kwargs)

def tenon_test(name, srcs = None, copts = [], deps = [], size = "small", **kwargs):
    """A GoogleTest program, by default from <name>.cc. Unoptimised, it compiles twice as fast."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        copts = tenon_copts() + ["-O0"] + copts,
        deps = deps + [Label("//tests/support"), Label("@tenon_deps//:gtest_main")],
        size = size,
        **kwargs
    )

def tenon_plugin(name, deps = [], **kwargs):
    """A plug-in, called <something>.so. It gets tenon's headers for plug-ins and none of its code."""
    tenon_binary(name = name, linkshared = True, deps = deps + [Label("//plugin:sdk")], **kwargs)
