#!/usr/bin/env python3
"""Fails if a C library or its header has lost or changed anything that a release's header declares.

usage: c_api.py RELEASE_HEADER HEADER LIBRARY

The library must export each of the release's functions. The release's declarations are then turned into assertions,
which the C compiler checks against today's header: prototypes, typedefs, enum values, and the layout of structs.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COMPILER = ["cc", "-std=c11", "-x", "c"]
# The declarations at the top level. The headers nest no braces.
DECLARATION = re.compile(r"(?:[^;{]|\{[^}]*\})+;")
DEFINITION = re.compile(r"(?:typedef )?(enum|struct) ?\w* ?\{(.*)\} ?(\w*);")
FUNCTION = re.compile(r"(?!typedef)[\w *]*?(\w+)\(.*\);")


def output_of(*command: str, given: str | None = None) -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def declarations_in(header: str) -> list[str]:
    """The header's own declarations, without comments, each on one line."""
    without_includes = re.sub(r"(?m)^#\s*include.*", "", header)
    code = output_of(*COMPILER, "-E", "-P", "-", given=without_includes)
    return [" ".join(declaration.split()) for declaration in DECLARATION.findall(code)]


def assertion(condition: str, message: str) -> str:
    return f'_Static_assert({condition}, "{message}");'


def enum_assertions(body: str) -> Iterator[str]:
    value = "-1"
    for enumerator in filter(str.strip, body.split(",")):
        name, _, given = (part.strip() for part in enumerator.partition("="))
        value = given or f"{value} + 1"
        yield assertion(f"{name} == ({value})", f"{name} was {value}")


def struct_assertions(name: str, body: str) -> Iterator[str]:
    old = f"Released{name}"
    yield f"typedef struct {{{body}}} {old};"
    fields = re.findall(r"(\w+)(?:\[\w+\])*[;,]", body)
    for field in fields:
        yield assertion(f"offsetof({name}, {field}) == offsetof({old}, {field})", f"{name}.{field} has moved")
        # Pointers to the fields, since the comparison ignores an outermost `const`.
        types = ", ".join(f"__typeof__(&(({struct} *)0)->{field})" for struct in (name, old))
        yield assertion(f"__builtin_types_compatible_p({types})", f"{name}.{field} has another type")
    if "struct_size" not in fields:
        yield assertion(f"sizeof({name}) == sizeof({old})", f"{name} has no struct_size, so it cannot grow")


def assertions(header: str, declarations: list[str]) -> Iterator[str]:
    for macro in re.findall(r"(?m)^#define (\w+)", header):
        yield f"#ifndef {macro}\n#error {macro} is not defined\n#endif"
    for declaration in declarations:
        if definition := DEFINITION.fullmatch(declaration):
            kind, body, name = definition.groups()
            yield from enum_assertions(body) if kind == "enum" else struct_assertions(name, body)
            if name:
                yield f"typedef {name} {name};"
            continue
        if function := FUNCTION.fullmatch(declaration):
            yield assertion(f"sizeof &{function[1]}", f"{function[1]} is declared")
        # C accepts a second prototype or typedef only if it agrees with the first.
        yield declaration


def main() -> int:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    released, header, library = Path(sys.argv[1]).read_text(), sys.argv[2], sys.argv[3]
    declarations = declarations_in(released)
    functions = {function[1] for function in map(FUNCTION.fullmatch, declarations) if function}
    if not functions:
        sys.exit(f"error: {sys.argv[1]} declares no function")

    lost = functions - set(output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split())
    for name in sorted(lost):
        print(f"error: {library} no longer exports {name}", file=sys.stderr)
    source = "\n".join(assertions(released, declarations))
    check = [*COMPILER, "-fsyntax-only", "-Werror", "-include", "stddef.h", "-include", header, "-"]
    if subprocess.run(check, input=source, text=True, check=False).returncode or lost:
        sys.exit(f"error: programs that were written for {sys.argv[1]} would break")
    print(f"{library} keeps all {len(functions)} symbols, and {header} all {len(declarations)} declarations")
    return 0


if __name__ == "__main__":
    sys.exit(main())
