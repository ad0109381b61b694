"""The facts that a compiled program relies on, one a line. The baseline only ever gains lines."""

from exports.generator.headers import Api, Function

PREAMBLE = """\
# What compiled programs rely on. `./dev exports` adds lines and never removes one, and a test fails when the headers no
# longer agree with a line.
"""


def facts(api: Api) -> set[str]:
    return {
        *(f"function {_signature(function)}" for function in api.functions),
        *(f"callback {_signature(callback)}" for callback in api.callbacks.values()),
        *(f"type {name} = {target}" for name, target in api.aliases.items()),
        *(f"value {name} = {value}" for name, value in api.enumerators.items()),
        *(
            f"field {struct} {index:02} {field.type} {field.name}" + (f"[{field.length}]" if field.length else "")
            for struct, fields in api.structs.items()
            for index, field in enumerate(fields)
        ),
    }


def broken(baseline: str, api: Api) -> list[str]:
    """The lines of `baseline` that are no longer true."""
    return sorted(_lines(baseline) - facts(api))


def extended(baseline: str, api: Api) -> str:
    return PREAMBLE + "".join(f"{line}\n" for line in sorted(_lines(baseline) | facts(api)))


def _signature(function: Function) -> str:
    return f"{function.name}({', '.join(p.type for p in function.parameters)}) -> {function.result}"


def _lines(baseline: str) -> set[str]:
    return {line for line in baseline.splitlines() if not line.startswith("#")}
