"""One module for each ./dev subcommand.

A module named gpu_bundle.py becomes `./dev gpu-bundle`. Its docstring is the help, `run(args)` does the work, and an
optional `add_arguments(parser)` declares options. With `FORWARDS_ARGUMENTS = True`, arguments that it does not declare
arrive in `args.forwarded`.
"""
