"""The flags of a small build: --//bazel:ops, :dtypes and :backends."""

BACKENDS = ["reference", "cpu", "onednn", "gpu"]

_ListInfo = provider("The names in a flag; none stands for all.", fields = ["names"])

def _list_flag(ctx):
    names = [name for name in ctx.build_setting_value.split(",") if name]
    for name in names:
        if ctx.attr.choices and name not in ctx.attr.choices:
            fail("--%s names '%s', but takes %s" % (ctx.label, name, ", ".join(ctx.attr.choices)))
    return [
        _ListInfo(names = names),
        platform_common.TemplateVariableInfo({ctx.label.name.upper(): ",".join(names)}),
    ]

list_flag = rule(
    _list_flag,
    doc = "Names with commas between. Rules that list it in `toolchains` get them as $(NAME).",
    attrs = {"choices": attr.string_list()},
    build_setting = config.string(flag = True),
)

def _keeps(ctx):
    names = ctx.attr.flag[_ListInfo].names
    return [config_common.FeatureFlagInfo(value = str(not names or ctx.attr.item in names))]

keeps = rule(
    _keeps,
    doc = "'True' or 'False', for a config_setting.",
    attrs = {"flag": attr.label(), "item": attr.string()},
)

def if_backend(backend, items, otherwise = []):
    """`items`, unless --//bazel:backends leaves `backend` out."""
    return select({Label("//bazel:with_" + backend): items, "//conditions:default": otherwise})

def selection_settings():
    """Keyword arguments that tell a library of tenon's own what the build keeps.

    Returns:
      A dict, for cc_library.
    """
    names = ["ops", "dtypes", "backends"]
    defines = []
    for name in names:
        defines += select({
            Label("//bazel:all_" + name): [],
            "//conditions:default": ['TENON_INTERNAL_BUILT_{0}=\\"$({0})\\"'.format(name.upper())],
        })
    return {"local_defines": defines, "toolchains": [Label("//bazel:" + name) for name in names]}
