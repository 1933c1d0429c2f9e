"""How tenon's CUDA is compiled. cmake/cuda.cmake keeps the same flags."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@tenon_cuda//:toolkit.bzl", "NVCC", "NVCC_FLAGS", "NVCC_VERSION")

HAS_CUDA = bool(NVCC)

_FLAGS = [
    "-std=c++20",
    "-O2",
    # Device code calls the constexpr functions that it shares with the host.
    "--expt-relaxed-constexpr",
    # A fused a*b+c would move bin edges and differ from the host.
    "-fmad=false",
    "-Xcompiler=-fPIC,-ffp-contract=off",
]

def _cuda_objects(ctx):
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("%s/%s.pic.o" % (ctx.label.name, source.basename))
        arguments = ctx.actions.args()
        arguments.add_all(["-c", source, "-o", output] + _FLAGS + NVCC_FLAGS)
        arguments.add("-ccbin", find_cpp_toolchain(ctx).compiler_executable)
        arguments.add_all(["-DNDEBUG"] if ctx.var["COMPILATION_MODE"] == "opt" else [])
        arguments.add_all(context.defines, format_each = "-D%s")
        arguments.add_all(context.includes, format_each = "-I%s")
        arguments.add_all(context.system_includes, before_each = "-isystem")
        ctx.actions.run(
            executable = NVCC,
            arguments = [arguments],
            # The version is here so that another nvcc at the same path misses the cache.
            env = {"PATH": "/usr/bin:/bin", "TENON_NVCC_VERSION": NVCC_VERSION},
            inputs = depset([source], transitive = [context.headers]),
            outputs = [output],
            mnemonic = "Nvcc",
            progress_message = "Compiling " + source.short_path,
        )
        objects.append(output)
    return [DefaultInfo(files = depset(objects))]

cuda_objects = rule(
    _cuda_objects,
    doc = "Object files, for the srcs of a cc_library.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "srcs": attr.label_list(allow_files = [".cu"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)
