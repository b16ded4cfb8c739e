"""Talon makes an object with exactly the initializers that the compiler accepts, in random class hierarchies."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import harness
import pytest

LABELS = ["a", "b", "c", "d", "e"]
FAMILIES = 20 if harness.FULL_SCALE else 5
BUILDS = [["-Onone"], ["-Osize", "-enable-library-evolution"]] + [["-O"]] * harness.FULL_SCALE


@dataclass
class Class:
    name: str
    designated: set = field(default_factory=set)
    convenience: set = field(default_factory=set)
    required: set = field(default_factory=set)
    source: str = ""


def make_class(name, parent, choose):
    """A class that keeps to Swift's rules, with the sets of initializers that it ends up having."""
    base = parent or Class("")
    made = Class(name, required=set(base.required))
    own = set() if parent and choose.random() < 0.4 else set(choose.sample(LABELS, choose.randint(1, 3)))
    own |= base.required & base.designated if own else set()
    made.designated = own or set(base.designated)
    inherits = base.designated <= made.designated
    free = [label for label in LABELS if label not in made.designated | base.designated]
    added = {label for label in free if choose.random() < 0.3 or (label in base.required and not inherits)}
    made.convenience = added | (base.convenience - made.designated if inherits else set())

    lines = [f'public var {name.lower()}: String = "{name} was initialised"']
    for label in sorted(own | added):
        if choose.random() < 0.2:
            made.required.add(label)
        is_override = label in base.designated and label not in base.required
        words = "required " * (label in made.required) + "override " * is_override
        if label in own:
            body = f"super.init({choose.choice(sorted(base.designated))}: 0); " if parent else ""
        else:
            words += "convenience "
            body = f"self.init({choose.choice(sorted(made.designated))}: 0); "
        lines.append(f'public {words}init({label}: Int) {{ {body}path += " {name}.{label}" }}')
    if parent:
        lines.append(f"open override var story: String {{ {name.lower()} + super.story }}")
    else:
        lines += ['public var path: String = ""', "open var story: String { path }"]
    made.source = f"open class {name}{f': {parent.name}' if parent else ''} {{\n" + "\n".join(lines) + "\n}\n"
    return made


def make_classes(seed):
    choose, classes = random.Random(seed), []
    for family in range(FAMILIES):
        members = [make_class(f"K{family}x0", None, choose)]
        for index in range(1, 5):
            members.append(make_class(f"K{family}x{index}", choose.choice(members[-2:]), choose))
        classes += members
    return classes


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """The source, and for each class and label whether the compiler lets Swift code make the object."""
    folder = tmp_path_factory.mktemp("family")
    classes = make_classes(seed=5)
    cases = [(each.name, label) for each in classes for label in LABELS]
    source, uses = folder / "Family.swift", folder / "Uses.swift"
    source.write_text("".join(each.source for each in classes))
    uses.write_text("".join(f"func use{name}{label}() {{ _ = {name}({label}: 1) }}\n" for name, label in cases))
    errors = harness.tool(harness.SWIFTC, "-typecheck", "-wmo", "-module-name", "Family", source, uses, check=False)
    assert not re.search(r"Family\.swift:\d+:\d+: error", errors.stderr), errors.stderr
    refused = {int(line) - 1 for line in re.findall(r"Uses\.swift:(\d+):\d+: error", errors.stderr)}
    allowed = [case for index, case in enumerate(cases) if index not in refused]
    assert len(cases) / 4 < len(allowed) < len(cases)
    stories = "".join(f"print({name}({label}: 1).story)\n" for name, label in allowed)
    with source.open("a") as file:
        file.write(f'@_cdecl("tell_all") @_optimize(none) public func tellAll() {{\n{stories}}}\n')
    return source, cases, allowed


@pytest.mark.parametrize("flags", BUILDS, ids=" ".join)
def test_talon_accepts_what_the_compiler_does(family, flags, tmp_path):
    source, cases, allowed = family
    library = harness.swift_library("Family", source, *flags)
    driver = harness.cc(tmp_path / "construct", Path(__file__).parent / "construct.c", *harness.LINK_TALON, "-ldl")
    told = dict(zip(allowed, harness.run(driver, library, "tell_all").stdout.splitlines(), strict=True))
    result = harness.run(driver, library, input="".join(f"Family.{name} {label}\n" for name, label in cases))
    made = dict(zip(cases, result.stdout.splitlines(), strict=True))
    assert made == {case: told.get(case, "refused") for case in cases}, result.stderr
