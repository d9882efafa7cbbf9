"""What users' programs may rest on. Run this file to write public_api.txt again."""

import dataclasses
import dis
import enum
import inspect
import re
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import typer

from jaxlearn import cli, experiments

RECORD = Path(__file__).with_name("public_api.txt")
PACKAGES = """
    bandits fusion loo loo.metrics loo.estimators hypotheses active selective teaching clustering
    sweep report tables testing
""".split()  # noqa: SIM905
OPAQUE = ("init", "update", "tidy", "redraw")  # They return a policy's state.
MODULES = ["jaxlearn", *(f"jaxlearn.{name}" for name in PACKAGES)]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("jaxlearn")


def signature(function):
    """Without annotations, which each version of Python prints in its own way."""
    parameters = inspect.signature(function).parameters.values()
    bare = [
        p.replace(annotation=p.empty) for p in parameters if p.name != "self" and p.name[0] != "_"
    ]
    return str(inspect.Signature(bare))


def members(kind):
    """A class's own public members, and those that it inherits from ours."""
    ours = [base for base in kind.__mro__ if is_ours(base)]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    for method in (method for base in ours for method in vars(base).values()):
        if inspect.isfunction(method):
            steps = dis.get_instructions(method)
            names |= {
                step.argval
                for before, step in pairwise(steps)
                if step.opname == "STORE_ATTR" and "self" in before.argrepr.split(", ")[-1:]
            }
    public = [name for name in sorted(names) if not re.match(r"_|set_\w+_request", name)]
    return {name: getattr(kind, name, None) for name in public}  # scikit-learn adds the requests.


def described(name, thing):
    if not inspect.isclass(thing):
        return [name + signature(thing) if callable(thing) else name]
    if issubclass(thing, enum.IntEnum):
        return [f"{name}.{member.name} = {member.value}" for member in thing]
    if issubclass(thing, enum.Enum):
        return [f"{name}.{member.name}" for member in thing]
    is_built = (
        hasattr(thing, "_fields") or dataclasses.is_dataclass(thing) or is_ours(thing.__init__)
    )
    lines = [name + signature(thing) if is_built else name]
    for member, value in members(thing).items():
        is_method = callable(value) and is_ours(value)
        if is_method or not re.search(rf"\b{member}\b", lines[0]):
            lines.append(f"    .{member}{signature(value) if is_method else ''}")
    return lines


def results_of(thing):
    """The classes of ours that ``thing`` returns or holds."""
    if inspect.isclass(thing):
        held = [hint for name, hint in inspect.get_annotations(thing).items() if name[0] != "_"]
        parts = [getattr(m, "fget", m) for name, m in members(thing).items() if name not in OPAQUE]
        found = {kind for part in parts if inspect.isroutine(part) for kind in results_of(part)}
    else:
        held, found = [getattr(thing, "__annotations__", {}).get("return")], set()
    if is_ours(thing):
        scope = vars(sys.modules[thing.__module__])
        named = [scope.get(word) for word in re.findall(r"\w+", str(held))]
        found |= {kind for kind in named if inspect.isclass(kind) and is_ours(kind)}
    return found


def exported():
    modules = map(import_module, MODULES)
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def unnamed_results():
    """Results are public though their classes are not exported."""
    known = set(exported().values())
    reached = set(known)
    while new := {kind for thing in reached for kind in results_of(thing)} - reached:
        reached |= new
    return sorted(reached - known, key=lambda kind: (kind.__module__.split(".")[1], kind.__name__))


def public_api():
    lines = [line for name, thing in exported().items() for line in described(name, thing)]
    for kind in unnamed_results():
        lines += described(f"a result in {kind.__module__.split('.')[1]}: {kind.__name__}", kind)
    for name, command in typer.main.get_command(cli.app).commands.items():
        lines.append(f"jaxlearn {name}")
        lines += [f"    {' '.join([*p.opts, *p.secondary_opts])}" for p in command.params]
    for name in experiments.NAMES:
        lines.append(f"jaxlearn run {name}{signature(experiments.find(name).trial)}")
    return lines


def test_the_public_names_and_signatures_are_those_on_record():
    assert public_api() == RECORD.read_text(encoding="utf-8").splitlines()


def test_the_api_reference_has_every_package_and_result():
    pages = RECORD.parent.parent.glob("docs/api/*.md")
    listed = {line for page in pages for line in page.read_text(encoding="utf-8").splitlines()}
    results = [f"{kind.__module__}.{kind.__name__}" for kind in unnamed_results()]
    assert [name for name in [*MODULES, *results] if f"::: {name}" not in listed] == []


if __name__ == "__main__":
    RECORD.write_text("\n".join(public_api()) + "\n", encoding="utf-8")
