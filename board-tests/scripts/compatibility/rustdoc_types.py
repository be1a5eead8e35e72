"""Writes the types, bounds and signatures of rustdoc's JSON as Rust, without what a caller cannot depend on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = Any


def variant_of(value: Json) -> tuple[str, Json]:
    """The name and contents of an enum's value, which is a string or an object with one key."""
    if isinstance(value, str):
        return value, None
    ((name, contents),) = value.items()
    return name, contents


@dataclass
class TypePrinter:
    # Gives the path of the item with this number.
    name: Callable[[int], str]
    # What `Self` stands for, so that both spellings read the same.
    self_type: str

    def type(self, value: Json) -> str:
        kind, inner = variant_of(value)
        match kind:
            case "generic" | "primitive":
                return self.self_type if inner == "Self" else str(inner)
            case "resolved_path":
                return self.path(inner)
            case "borrowed_ref":
                lifetime = "" if inner["lifetime"] in (None, "'_") else f"{inner['lifetime']} "
                return f"&{lifetime}{'mut ' * inner['is_mutable']}{self.type(inner['type'])}"
            case "raw_pointer":
                return f"*{'mut' if inner['is_mutable'] else 'const'} {self.type(inner['type'])}"
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{',' * (len(inner) == 1)})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "impl_trait":
                return f"impl {self.bounds(inner)}"
            case "dyn_trait":
                traits = sorted(self.path(bound["trait"]) for bound in inner["traits"])
                return f"dyn {' + '.join(traits + [inner['lifetime']] * bool(inner['lifetime']))}"
            case "function_pointer":
                return f"{'unsafe ' * inner['header']['is_unsafe']}fn{self.function(inner)}"
            case "qualified_path":
                trait = f" as {self.path(inner['trait'])}" if inner["trait"] else ""
                return f"<{self.type(inner['self_type'])}{trait}>::{inner['name']}{self.arguments(inner['args'])}"
            case _:
                raise ValueError(f"cannot write the type {value}")

    def path(self, path: Json) -> str:
        return self.name(path["id"]) + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        if not arguments:
            return ""
        kind, inner = variant_of(arguments)
        if kind == "parenthesized":
            return self.call(inner["inputs"], inner["output"])
        terms = [self.term(argument) for argument in inner["args"] if argument != {"lifetime": "'_"}]
        for constraint in inner["constraints"]:
            relation, bound = variant_of(constraint["binding"])
            meaning = f" = {self.term(bound)}" if relation == "equality" else f": {self.bounds(bound)}"
            terms.append(constraint["name"] + meaning)
        return f"<{', '.join(terms)}>" if terms else ""

    def term(self, term: Json) -> str:
        """A type, a lifetime or a constant."""
        kind, inner = variant_of(term)
        if kind == "type":
            return self.type(inner)
        return str(inner["expr"] if isinstance(inner, dict) else inner)

    def bounds(self, bounds: Json) -> str:
        written = []
        for kind, inner in map(variant_of, bounds):
            if kind == "trait_bound":
                written.append("?" * (inner["modifier"] == "maybe") + self.path(inner["trait"]))
            elif kind == "use":
                written.append(f"use<{', '.join(map(self.term, inner))}>")
            else:
                written.append(inner)
        return " + ".join(sorted(written))

    def generics(self, generics: Json) -> str:
        """The parameters and then the conditions, whether those are written beside a parameter or after `where`."""
        if not generics:
            return ""
        parameters, conditions = [], []
        for parameter in generics["params"]:
            name, (kind, inner) = parameter["name"], variant_of(parameter["kind"])
            if kind == "lifetime":
                parameters.append(name)
                conditions += [f"{name}: {other}" for other in inner["outlives"]]
            elif kind == "const":
                parameters.append(f"const {name}: {self.type(inner['type'])}")
            # A synthetic parameter is an `impl Trait`, which the signature shows.
            elif not inner["is_synthetic"]:
                parameters.append(f"{name} = {self.type(inner['default'])}" if inner["default"] else name)
                conditions += [f"{name}: {self.bounds([bound])}" for bound in inner["bounds"]]
        for kind, inner in map(variant_of, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                conditions += [f"{inner['lifetime']}: {other}" for other in inner["outlives"]]
            else:
                conditions += [f"{self.type(inner['type'])}: {self.bounds([bound])}" for bound in inner["bounds"]]
        written = ", ".join(parameters) + (f" where {', '.join(sorted(conditions))}" if conditions else "")
        return f"<{written.strip()}>" if written else ""

    def call(self, inputs: Json, output: Json) -> str:
        return f"({', '.join(map(self.type, inputs))})" + (f" -> {self.type(output)}" if output else "")

    def function(self, function: Json) -> str:
        """All that follows a function's name. Of its parameters' names, only `self` matters to a caller."""
        header, inputs = function["header"], function["sig"]["inputs"]
        call = self.call([kind for _, kind in inputs], function["sig"]["output"])
        if inputs and inputs[0][0] == "self":
            call = f"(self: {call[1:]}"
        abi, _ = variant_of(header["abi"])
        qualifiers = ", async" * header["is_async"] + f", extern {abi}" * (abi != "Rust")
        return f"{self.generics(function.get('generics'))}{call}{qualifiers}"
