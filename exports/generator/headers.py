"""Reads the small subset of C that the public headers are written in. Anything outside it is an error."""

import re
from dataclasses import dataclass, field

NOTICE = "Generated from the public headers by `./dev exports`. Do not edit."


@dataclass(frozen=True)
class Variable:
    """A parameter or a field. `length` is set for an array."""

    type: str
    name: str
    length: int | None = None


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: list[Variable]


@dataclass
class Api:
    functions: list[Function] = field(default_factory=list)
    handles: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    enumerators: dict[str, int] = field(default_factory=dict)
    strings: dict[str, str] = field(default_factory=dict)
    callbacks: dict[str, Function] = field(default_factory=dict)
    # The API whose types a companion's declarations may also use.
    base: "Api | None" = None

    @property
    def names(self) -> list[str]:
        """What the library exports."""
        return sorted(function.name for function in self.functions)


def parse(text: str) -> Api:
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", text, flags=re.DOTALL)
    api = Api(strings=dict(re.findall(r'^#define (PADDLE_\w+) "(.*)"', text, re.MULTILINE)))
    for declaration in re.findall(r"(?:[^;{]|\{[^}]*\})+", without_directives(text)):
        if declaration.strip():
            _add(api, " ".join(declaration.split()))
    return api


def without_directives(text: str, keep: str = "$") -> str:
    """Also without what only C++ sees. Directives that match `keep` stay."""
    return re.sub(rf"#ifdef __cplusplus\n(?s:.*?)#endif|^(?!{keep})#.*", "", text, flags=re.MULTILINE)


def _add(api: Api, declaration: str) -> None:
    if match := re.fullmatch(r"PD_API (.+) PD_CALL ((?:paddle|PD)_\w+)\((.*)\)", declaration):
        api.functions.append(_function(*match.groups()))
    elif match := re.fullmatch(r"typedef (.+?) ?\(PD_CALL ?\* ?(\w+)\)\((.*)\)", declaration):
        api.callbacks[match[2]] = _function(*match.groups())
    elif match := re.fullmatch(r"typedef struct (\w+) \1", declaration):
        api.handles.append(match[1])
    elif match := re.fullmatch(r"typedef struct (\w+) \{(.*); \} \1", declaration):
        api.structs[match[1]] = [_variable(part) for part in match[2].split(";")]
    elif match := re.fullmatch(r"(?:typedef enum|enum \w+) \{(.*?),? \} ?(\w*)", declaration):
        api.enumerators.update(_enumerator(part) for part in match[1].split(","))
        if match[2]:
            api.aliases[match[2]] = "int"
    elif match := re.fullmatch(r"typedef ([\w *]+) (\w+)", declaration):
        api.aliases[match[2]] = match[1]
    else:
        raise ValueError(f"a public header has a declaration that the generator cannot read: {declaration}")


def _function(result: str, name: str, parameters: str) -> Function:
    return Function(result, name, [] if parameters == "void" else [_variable(part) for part in parameters.split(",")])


def _variable(text: str) -> Variable:
    match = re.fullmatch(r"([\w *]+) (\w+)(?:\[(\d+)\])?", text.strip())
    if not match:
        raise ValueError(f"expected a type and a name, but a public header has: {text.strip()}")
    return Variable(match[1], match[2], int(match[3]) if match[3] else None)


def _enumerator(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\w+) = (-?\d+)", text.strip())
    if not match:
        raise ValueError(f"an enumerator of a public header needs a number of its own: {text.strip()}")
    return match[1], int(match[2])
