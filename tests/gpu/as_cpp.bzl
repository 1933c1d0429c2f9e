"""Gives CUDA sources names that the C++ rules compile."""

def _as_cpp(ctx):
    links = []
    for source in ctx.files.srcs:
        links.append(ctx.actions.declare_file("%s/%s.cc" % (ctx.label.name, source.basename)))
        ctx.actions.symlink(output = links[-1], target_file = source)
    return [DefaultInfo(files = depset(links))]

as_cpp = rule(_as_cpp, attrs = {"srcs": attr.label_list(allow_files = [".cu"])})
