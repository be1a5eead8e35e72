#!/usr/bin/env python3
"""Makes the TFLite importer's `generated.rs` from `tflite.fbs`. Needs rustfmt, and `cargo install planus-cli`.

planus always writes builders, owned copies of the tables and serde derives too. They are most of its output and the
importer has no use for them, so only the items that read are kept.
"""

import argparse
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[3] / "runtime/model/src/import/tflite/schema"
SCHEMA = FOLDER / "tflite.fbs"
GENERATED = FOLDER / "generated.rs"

HEADER = """\
// @generated from `tflite.fbs` by planus. Do not edit: run `board-tests/scripts/tflite_schema/make_accessors.py`.
// SHA-256 of `tflite.fbs`: {digest}

"""

# How the declarations of the items that read begin.
READERS = [
    r"const _: \(\) = ::planus::check_version_compatibility",
    r"pub (struct|enum) \w+Ref<",
    r"impl<'a> \w+Ref<",
    r"impl<'\w+> ::planus::(TableRead|TableReadUnion)<",
    r"impl<'a> ::planus::ReadAsRoot<'a> for (Model|\w+Options)Ref<",
    r"impl ::core::convert::TryFrom<[iu]\d+>",
]


def schema_digest() -> str:
    return hashlib.sha256(SCHEMA.read_bytes()).hexdigest()


def rustfmt(code: str) -> str:
    command = ["rustfmt", "--edition", "2024"]
    return subprocess.run(command, input=code, stdout=subprocess.PIPE, text=True, check=True, cwd=FOLDER).stdout


def run_planus(planus: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "all.rs"
        subprocess.run([planus, "rust", "-o", output, SCHEMA.name], check=True, cwd=FOLDER)
        return output.read_text()


def items(code: str) -> list[str]:
    """The items of the file, with their attributes, lifted out of the module that planus wraps them in."""
    code = re.sub(r"(?m)^\s*///.*\n", "", code)
    before, inside = code.split("mod root {", 1)
    found = re.findall(r"(?m)^const _.*;$", before)
    item = ""
    for line in rustfmt(inside[: inside.rindex("}")]).splitlines():
        item += line + "\n"
        # Once formatted, an item ends with the first unindented line that ends in a brace or a semicolon.
        if line.endswith(("}", ";")) and not line.startswith(" "):
            found.append(item.strip())
            item = ""
    return found


def is_reader(item: str, tables_in_vectors: set[str]) -> bool:
    declaration = re.sub(r"(?ms)^#\[.*?\]\n", "", item)
    if vector := re.match(r"impl<'a> ::planus::VectorReadInner<'a> for (\w+)Ref<", declaration):
        return vector[1] in tables_in_vectors
    is_enum = "#[repr(" in item
    return is_enum or any(re.match(pattern, declaration) for pattern in READERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planus", default="planus", help="the program, in the version that Cargo.toml names")
    code = run_planus(parser.parse_args().planus)

    tables_in_vectors = set(re.findall(r"Vector<\s*'a,\s*::planus::Result<\s*self::(\w+)Ref<", code))
    readers = "\n\n".join(item for item in items(code) if is_reader(item, tables_in_vectors))
    # Of the derived traits, keep those that need nothing that was dropped.
    readers = re.sub(r"#\[derive\([^)]*PartialEq[^)]*\)\]", "#[derive(Copy, Clone, PartialEq, Eq)]", readers)
    readers = readers.replace("#[derive(Copy, Clone, Debug)]", "#[derive(Copy, Clone)]")
    GENERATED.write_text(HEADER.format(digest=schema_digest()) + rustfmt(readers))


if __name__ == "__main__":
    main()
