"""Turns a conda environment into the @tenon_deps repository. Nothing is downloaded."""

# name: (folder under include/, libraries, defines, deps)
_LIBRARIES = {
    "benchmark": ("benchmark", ["benchmark"], [], []),
    "dlpack": ("dlpack", [], [], []),
    "gflags": ("gflags", ["gflags"], [], []),
    "glog": ("glog", ["glog"], ["GLOG_USE_GLOG_EXPORT", "GLOG_USE_GFLAGS"], [":gflags"]),
    "gmock": ("gmock", ["gmock"], [], [":gtest"]),
    "gtest": ("gtest", ["gtest"], [], []),
    "gtest_main": ("gtest", ["gtest_main"], [], [":gmock"]),
    "hwy": ("hwy", ["hwy"], ["HWY_SHARED_DEFINE"], []),
    "onednn": ("oneapi", ["dnnl"], [], []),
}

_LIBRARY = """
cc_library(
    name = {name},
    hdrs = glob(["include/{folder}/**"]),
    defines = {defines},
    includes = ["include"],
    linkopts = {linkopts},
    deps = {deps},
)
"""

_NANOBIND = """
cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob(["python/**/*.h", "nanobind/**/*.h"]),
    copts = ["-fvisibility=hidden", "-fno-strict-aliasing", "-w"],
    includes = ["python", "nanobind/include", "nanobind/ext/robin_map/include"],
    linkstatic = True,
    tags = ["manual"],
    textual_hdrs = glob(["nanobind/src/*.cpp"]),
)
"""

_TORCH = """
cc_library(
    name = "torch",
    hdrs = glob(["torch/**/*.h"]),
    includes = ["torch"],
    linkopts = ["-ltorch_cpu", "-lc10"],
    tags = ["manual"],
    deps = [":glog"],
)
"""

_ONNXRUNTIME = """
cc_library(
    name = "onnxruntime_headers",
    hdrs = glob(["onnxruntime/*.h"], allow_empty = True),
    includes = ["onnxruntime"],
)

cc_library(
    name = "onnxruntime",
    linkopts = ["-L{prefix}/lib", "-Wl,-rpath,{prefix}/lib", "-lonnxruntime"],
    deps = [":onnxruntime_headers"],
)
"""

def _library(prefix, name, folder, link_flags, defines, deps):
    # The environment's libraries need its own, newer libstdc++, so its folder is searched first.
    linkopts = ["-L%s/lib" % prefix, "-Wl,-rpath,%s/lib" % prefix] + link_flags
    return _LIBRARY.format(name = repr(name), folder = folder, defines = defines, linkopts = linkopts, deps = deps)

def _has_onednn(ctx, prefix):
    # The backend can hold only the OpenMP build to a call's number of threads.
    config = ctx.path(prefix + "/include/oneapi/dnnl/dnnl_config.h")
    return config.exists and "#define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP" in ctx.read(config)

def _conda_prefix(ctx):
    prefix = ctx.os.environ.get("TENON_PREFIX") or ctx.os.environ.get("CONDA_PREFIX")
    if not prefix:
        fail("run Bazel as `./tenon bazel ...`, or set TENON_PREFIX to an environment with environments/libraries.yml")
    has_onednn = _has_onednn(ctx, prefix)
    ctx.file("found.bzl", "HAS_ONEDNN = %s\n" % has_onednn)
    found = {name: library for name, library in _LIBRARIES.items() if name != "onednn" or has_onednn}
    for folder in ["absl"] + depset([library[0] for library in found.values()]).to_list():
        ctx.symlink("%s/include/%s" % (prefix, folder), "include/" + folder)

    build = 'package(default_visibility = ["//visibility:public"])\n'
    for name, (folder, libraries, defines, deps) in found.items():
        build += _library(prefix, name, folder, ["-l" + library for library in libraries], defines, deps)

    installed = sorted([entry.basename for entry in ctx.path(prefix + "/lib").readdir()])
    abseil = ["-l" + file[3:-3] for file in installed if file.startswith("libabsl_") and file.endswith(".so")]
    build += _library(prefix, "absl", "absl", ["-Wl,--push-state,--as-needed"] + abseil + ["-Wl,--pop-state"], [], [])

    if "libonnxruntime.so" in installed:
        ctx.symlink(prefix + "/include/onnxruntime/core/session", "onnxruntime")
    build += _ONNXRUNTIME.format(prefix = prefix)

    # Only the development environment has Python. The module may be built for another version.
    for python in [entry for entry in installed if entry.startswith("python3.")]:
        if ctx.path("%s/include/%s" % (prefix, python)).exists:
            headers = ctx.os.environ.get("TENON_PYTHON_HEADERS") or "%s/include/%s" % (prefix, python)
            ctx.symlink(headers, "python")
            ctx.symlink("%s/lib/%s/site-packages/nanobind" % (prefix, python), "nanobind")
            build += _NANOBIND
            break

    # And PyTorch, which the dispatch benchmark runs beside tenon.
    if "libtorch_cpu.so" in installed:
        for folder in ["ATen", "c10", "torch"]:
            ctx.symlink("%s/include/%s" % (prefix, folder), "torch/" + folder)
        build += _TORCH
    ctx.file("BUILD.bazel", build)

conda_prefix = repository_rule(
    _conda_prefix,
    doc = "The libraries in $TENON_PREFIX, or else in $CONDA_PREFIX.",
    environ = ["TENON_PREFIX", "CONDA_PREFIX", "TENON_PYTHON_HEADERS"],
    local = True,
)
