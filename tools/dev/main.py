"""Finds the subcommands and runs one."""

import argparse
import importlib
import pkgutil

from tools.dev import commands
from tools.dev.process import DevError, say


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev", description="Builds, tests and packages Oarlock.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        about = module.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name.replace("_", "-"), help=about.partition("\n")[0], description=about, allow_abbrev=False
        )
        subparser.set_defaults(module=module)
        if hasattr(module, "add_arguments"):
            module.add_arguments(subparser)

    args, forwarded = parser.parse_known_args()
    if forwarded and not getattr(args.module, "FORWARDS_ARGUMENTS", False):
        parser.error(f"unrecognized arguments: {' '.join(forwarded)}")
    args.forwarded = forwarded
    return args


def main() -> int:
    args = parse()
    try:
        args.module.run(args)
    except DevError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
