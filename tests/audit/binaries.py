"""What an ELF or PE library offers and needs, as LLVM's tools read it."""

import re

from tests.audit.tree import output_of

SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux[\w-]*\.so\.\d|(kernel32|msvcrt)\.dll", re.I)


def exports(library):
    if library.suffix == ".dll":
        return set(re.findall(r"Name: (\S*)", output_of("llvm-readobj", "--coff-exports", library)))
    return defined_globals(library, "--dynamic")


def defined_globals(file, *options):
    names = output_of("llvm-nm", "--defined-only", "--extern-only", "--format=just-symbols", *options, file)
    return {name for name in names.splitlines() if name and not name.endswith(":")}


def foreign_dependencies(library):
    needed = re.search(r"NeededLibraries \[(.*?)\]", output_of("llvm-readobj", "--needed-libs", library), re.DOTALL)
    return {name for name in needed[1].split() if not SYSTEM_LIBRARY.fullmatch(name)}


def newest_glibc(library):
    versions = re.findall(r"Name: GLIBC_(\S+)", output_of("llvm-readelf", "--version-info", library))
    return max(tuple(map(int, version.split("."))) for version in versions)


def search_paths(library):
    return re.findall(r"\((?:RPATH|RUNPATH)\).*\[(.*)\]", output_of("llvm-readelf", "--dynamic", library))
