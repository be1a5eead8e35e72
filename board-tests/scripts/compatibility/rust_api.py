#!/usr/bin/env python3
"""Fails if today's library crates have lost or changed any of the public API of a release.

usage: rust_api.py CARGO TARGET_DIR TODAY RELEASE...      where TODAY and each RELEASE are the folders of workspaces

Each workspace is turned into a listing: a set of lines, each of which states one thing that a program may rely on, such
as a signature, a field's type, or that an enum has no further variants. A listing may only grow. Version numbers play
no part. The listings come from rustdoc's JSON, which leaves out `#[doc(hidden)]` items. That format is unstable, so
CARGO must be a toolchain that writes FORMAT_VERSION.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rustdoc_types import Json, TypePrinter, variant_of

FORMAT_VERSION = 57
FEATURE_SETS = {"default features": [], "no features": ["--no-default-features"], "all features": ["--all-features"]}
# Stands for a type or trait of the workspace that a program cannot name.
HIDDEN = "{hidden}"
# Programs on stable Rust cannot depend on these.
UNSTABLE_TRAITS = {"Freeze", "TrivialClone", "UnsafeUnpin"}


@dataclass
class Workspace:
    """The published Rust libraries of a workspace, each by its crate's name."""

    features: dict[str, dict[str, list[str]]]
    # For each of FEATURE_SETS, what rustdoc wrote.
    documents: dict[str, dict[str, Json]]


def document(cargo: str, target_dir: Path, folder: Path) -> Workspace:
    environment = os.environ | {"CARGO_TARGET_DIR": str(target_dir), "RUSTC_BOOTSTRAP": "1"}

    def run(command: str, *arguments: str) -> bytes:
        line = [cargo, command, "--quiet", "--locked", *arguments]
        return subprocess.run(line, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout

    libraries = {
        target["name"]: package
        for package in json.loads(run("metadata", "--no-deps", "--format-version=1"))["packages"]
        for target in package["targets"]
        if package["publish"] != [] and target["doc"] and {"lib", "rlib"} & set(target["kind"])
    }
    # Cargo tells packages apart by their paths within the workspace, and would take another checkout's for fresh.
    run("clean", *(f"--package={package['name']}" for package in libraries.values()))

    workspace = Workspace({}, {name: {} for name in FEATURE_SETS})
    for crate, package in libraries.items():
        workspace.features[crate] = package["features"]
        output = target_dir / "doc" / f"{crate}.json"
        for name, flags in FEATURE_SETS.items():
            # A crate without features is documented once.
            if package["features"] or not flags:
                output.unlink(missing_ok=True)
                as_json = ["-Zunstable-options", "--output-format=json", "--cap-lints=allow"]
                run("rustdoc", "--lib", f"--package={package['name']}", *flags, "--", *as_json)
            written = workspace.documents[name][crate] = json.loads(output.read_bytes())
            if written["format_version"] != FORMAT_VERSION:
                sys.exit(f"error: {cargo} writes rustdoc format {written['format_version']}, not {FORMAT_VERSION}")
    return workspace


@dataclass(frozen=True)
class Item:
    """An entry of a crate's document. Its number means something only in that crate."""

    crate: str
    number: int


class Listing:
    """Lists the API of some crates.

    An item is called by a public path, so that moving it between private modules, or to another crate that it is
    re-exported from, changes nothing. Where it has several, one of the `preferred` names wins, and then the shortest
    in its own crate.
    """

    def __init__(self, documents: dict[str, Json], preferred: Iterable[str] = ()) -> None:
        self.documents = documents
        self.definitions = {
            (summary["kind"], *summary["path"]): Item(crate, int(number))
            for crate, written in documents.items()
            for number, summary in written["paths"].items()
            if summary["crate_id"] == 0 and number in written["index"]
        }
        self.paths: dict[str, Item] = {}
        for crate, written in documents.items():
            self.find_paths(crate, Item(crate, written["root"]))
        known = set(preferred)

        def rank(path: str) -> tuple[bool, bool, int, str]:
            is_elsewhere = not path.startswith(f"{self.paths[path].crate}::")
            return path not in known, is_elsewhere, path.count("::"), path

        self.names: dict[Item, str] = {}
        for path in sorted(self.paths, key=rank):
            self.names.setdefault(self.paths[path], path)

    def entry(self, crate: str, number: int) -> Json:
        return self.documents[crate]["index"].get(str(number))

    def resolve(self, crate: str, number: int) -> Item:
        """The item in the crate that defines it, if that is one of ours."""
        summary = self.documents[crate]["paths"].get(str(number))
        mentioned = Item(crate, number)
        return self.definitions.get((summary["kind"], *summary["path"]), mentioned) if summary else mentioned

    def name(self, crate: str, number: int) -> str:
        summary = self.documents[crate]["paths"].get(str(number))
        if summary and summary["path"][0] not in self.documents:
            return "::".join(summary["path"])
        return self.names.get(self.resolve(crate, number), HIDDEN)

    def find_paths(self, path: str, item: Item) -> None:
        self.paths[path] = item
        entry = self.entry(item.crate, item.number)
        if entry and "module" in entry["inner"]:
            self.find_members(path, item)

    def find_members(self, path: str, parent: Item) -> None:
        """Records what a module holds, or what a glob imports from a module or an enum."""
        _, contents = variant_of(self.entry(parent.crate, parent.number)["inner"])
        for number in contents.get("items") or contents.get("variants", []):
            member = self.entry(parent.crate, number)
            kind, inner = variant_of(member["inner"])
            if kind == "use" and inner["is_glob"]:
                self.find_members(path, self.resolve(parent.crate, inner["id"]))
            elif kind == "use":
                self.find_paths(f"{path}::{inner['name']}", self.resolve(parent.crate, inner["id"]))
            elif kind != "impl":
                self.find_paths(f"{path}::{member['name']}", Item(parent.crate, number))

    def printer(self, crate: str, self_type: str = "Self") -> TypePrinter:
        return TypePrinter(lambda number: self.name(crate, number), self_type)

    def lines(self) -> Iterator[str]:
        for path, item in self.paths.items():
            yield f"{path} names {self.name(item.crate, item.number)}"
        for item, name in self.names.items():
            if entry := self.entry(item.crate, item.number):
                yield from self.describe(item.crate, name, entry, self.printer(item.crate, name))
        for crate, written in self.documents.items():
            for entry in written["index"].values():
                if entry["crate_id"] == 0 and "impl" in entry["inner"]:
                    yield from self.describe_impl(crate, entry["inner"]["impl"])

    def describe(self, crate: str, name: str, entry: Json, types: TypePrinter) -> Iterator[str]:
        kind, inner = variant_of(entry["inner"])
        match kind:
            case "function":
                yield f"fn {name}{types.function(inner)}"
                # These have lines of their own, since a function may become `const` or safe.
                if inner["header"]["is_const"]:
                    yield f"fn {name} is const"
                if not inner["header"]["is_unsafe"]:
                    yield f"fn {name} is safe"
            case "struct" | "variant":
                yield f"{kind} {name}{types.generics(inner.get('generics'))}"
                yield from self.describe_fields(crate, name, entry, types)
            case "enum":
                yield f"enum {name}{types.generics(inner['generics'])}"
                yield from self.describe_variants(crate, name, entry, types)
            case "trait":
                yield from self.describe_trait(crate, name, inner)
            case "constant" | "assoc_const" | "static":
                yield f"{'static' if kind == 'static' else 'const'} {name}: {types.type(inner['type'])}"
            case "type_alias" | "assoc_type":
                meaning = types.type(inner["type"]) if inner["type"] else types.bounds(inner["bounds"])
                yield f"type {name}{types.generics(inner['generics'])} = {meaning}"
            case "module" | "macro" | "extern_crate":
                yield f"{kind} {name}"
            case _:
                sys.exit(f"error: {name} is a {kind}, which this script cannot list yet")
        for attribute in entry["attrs"]:
            if isinstance(attribute, dict) and "repr" in attribute:
                yield f"{name} has the representation {attribute['repr']}"

    def describe_fields(self, crate: str, name: str, entry: Json, types: TypePrinter) -> Iterator[str]:
        form, contents = variant_of(variant_of(entry["inner"])[1]["kind"])
        if isinstance(contents, dict):
            numbers = contents["fields"] + [None] * contents["has_stripped_fields"]
        else:
            numbers = contents or []
        fields = [self.entry(crate, number) for number in numbers if number is not None]
        for field in fields:
            yield f"field {name}::{field['name']}: {types.type(field['inner']['struct_field'])}"
        if None not in numbers and "non_exhaustive" not in entry["attrs"]:
            names = [field["name"] for field in fields]
            # C's layout depends on the order.
            is_ordered = any(isinstance(attribute, dict) and "repr" in attribute for attribute in entry["attrs"])
            yield f"{name} ({form}) has only the fields {names if is_ordered else sorted(names)}"

    def describe_variants(self, crate: str, name: str, entry: Json, types: TypePrinter) -> Iterator[str]:
        inner = entry["inner"]["enum"]
        variants = [self.entry(crate, number) for number in inner["variants"]]
        for variant in variants:
            yield from self.describe(crate, f"{name}::{variant['name']}", variant, types)
        if inner["has_stripped_variants"]:
            return
        if "non_exhaustive" not in entry["attrs"]:
            yield f"{name} has only the variants {sorted(variant['name'] for variant in variants)}"
        # A program can cast an enum without fields to a number.
        if all(variant["inner"]["variant"]["kind"] == "plain" for variant in variants):
            value = -1
            for variant in variants:
                given = variant["inner"]["variant"]["discriminant"]
                value = int(given["value"]) if given else value + 1
                yield f"{name}::{variant['name']} as a number is {value}"

    def describe_trait(self, crate: str, name: str, trait: Json) -> Iterator[str]:
        types = self.printer(crate)
        members = [self.entry(crate, number) for number in trait["items"]]
        supertraits = [types.bounds([bound]) for bound in trait["bounds"]]
        yield f"trait {name}{types.generics(trait['generics'])}"
        yield from (f"trait {name} implies {supertrait}" for supertrait in supertraits if supertrait != HIDDEN)
        if trait["is_dyn_compatible"]:
            yield f"trait {name} can be used with dyn"
        for member in members:
            yield from self.describe(crate, f"{name}::{member['name']}", member, types)
        # A sealed trait may ask more of its implementations, since they are all ours.
        if HIDDEN not in supertraits:
            required = [member["name"] for member in members if not has_default(member)]
            needs = sorted(supertraits + required + ["unsafe"] * trait["is_unsafe"])
            yield f"implementing {name} needs only {needs}"

    def describe_impl(self, crate: str, block: Json) -> Iterator[str]:
        # Copies of blanket implementations follow from the others.
        if block["blanket_impl"] or block["is_negative"]:
            return
        owner = self.printer(crate).type(block["for"])
        types = self.printer(crate, owner)
        generics = types.generics(block["generics"])
        members = [self.entry(crate, number) for number in block["items"]]
        if block["trait"]:
            trait = types.path(block["trait"])
            if HIDDEN in trait + owner or trait.rpartition("::")[2] in UNSTABLE_TRAITS:
                return
            yield f"impl{generics} {trait} for {owner}"
            # The trait fixes the methods' signatures.
            members = [member for member in members if "assoc_type" in member["inner"]]
            prefix = f"<{owner} as {trait}>"
        else:
            prefix = f"(impl{generics}) {owner}" if generics else owner
        if HIDDEN not in owner:
            for member in members:
                yield from self.describe(crate, f"{prefix}::{member['name']}", member, types)


def has_default(member: Json) -> bool:
    kind, inner = variant_of(member["inner"])
    return bool(inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]])


def feature_lines(workspace: Workspace) -> Iterator[str]:
    for crate, features in workspace.features.items():
        for name, enabled in features.items():
            yield f"{crate} has the feature {name}"
            yield from (f"{crate}'s feature {name} enables {other}" for other in enabled if other in features)


def compare(release: Workspace, today: Workspace) -> tuple[int, dict[str, str]]:
    """The size of the release's listing, and each line of it that is lost, with the first feature set to lose it."""
    promised = set(feature_lines(release))
    lost = dict.fromkeys(promised - set(feature_lines(today)), "Cargo.toml")
    for feature_set, documents in release.documents.items():
        old = Listing(documents)
        lines = set(old.lines())
        promised |= lines
        for line in lines - set(Listing(today.documents[feature_set], old.names.values()).lines()):
            lost.setdefault(line, feature_set)
    return len(promised), lost


def main() -> int:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    cargo, (target_dir, checkout, *releases) = sys.argv[1], (Path(path).resolve() for path in sys.argv[2:])
    today, is_broken = document(cargo, target_dir, checkout), False
    for release in releases:
        size, lost = compare(document(cargo, target_dir, release), today)
        for line, feature_set in sorted(lost.items()):
            print(f"error: no longer true ({feature_set}): {line}", file=sys.stderr)
        print(f"{size - len(lost)} of the {size} lines of release {release.name}'s API still hold")
        is_broken |= bool(lost) or size == 0
    return int(is_broken)


if __name__ == "__main__":
    sys.exit(main())
