"""The list of exports, as each linker wants it."""

from exports.generator.headers import NOTICE, Api


def module_definition(api: Api, library: str) -> str:
    """It has no ordinals, which would shift whenever a name is added."""
    return f"; {NOTICE}\nLIBRARY {library}.dll\nEXPORTS\n" + "".join(f"  {name}\n" for name in api.names)


def version_script(api: Api) -> str:
    names = "".join(f"    {name};\n" for name in api.names)
    return f"/* {NOTICE} */\n{{\n  global:\n{names}  local:\n    *;\n}};\n"


def apple_list(api: Api) -> str:
    return f"# {NOTICE}\n" + "".join(f"_{name}\n" for name in api.names)
