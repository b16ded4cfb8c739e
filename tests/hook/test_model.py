"""Random hierarchies and random steps, against a model of what each call should return."""

import random
from dataclasses import dataclass, field

import pytest
from harness import FULL_SCALE, run, swift_library, using
from scenario import program, sources

METHODS = range(3)


@dataclass
class Class:
    name: str
    parent: "Class | None"
    overrides: dict = field(default_factory=dict)  # From a method to whether it calls super.
    generic: bool = False
    late: bool = False

    def lineage(self):
        return [self, *(self.parent.lineage() if self.parent else [])]

    def owner(self, method):
        return next(cls for cls in self.lineage() if method in cls.overrides)

    def source(self):
        lines = [f"open class {self.name}{'<T>' * self.generic}{f': {self.parent.name}' if self.parent else ''} {{"]
        if not self.parent:
            lines.append('public final var tag = ""; public init() {}')
        for method, calls_super in self.overrides.items():
            body = f'"{self.name}.{method}(" + {f"super.m{method}()" if calls_super else "tag"} + ")"'
            keyword = "override" if self.parent else ""
            lines.append(f"@inline(never) open {keyword} func m{method}() -> String {{ {body} }}")
        return "\n".join([*lines, "}"])


def subclass(dice, name, parents, **traits):
    methods = dice.sample(METHODS, dice.randint(traits.pop("least", 0), 2))
    parent = dice.choice([cls for cls in parents if not cls.generic])
    return Class(name, parent, {method: dice.random() < 0.8 for method in methods}, **traits)


def spellings(cls):
    return [f"{cls.name}<{argument}>" for argument in ("Int", "String", "[Int]")] if cls.generic else [cls.name]


def makers(classes):
    return ", ".join(f'"{name}": {{ {name}() }}' for cls in classes for name in spellings(cls))


def expected(cls, identity, method, installed):
    """A call runs the hooks of the implementation that it gets to, newest first, and then that implementation."""

    def implementation(owner):
        hooks = [
            hook
            for hook, only in installed
            if method in hook.overrides
            and hook.parent.owner(method) is owner
            and any(each is hook.parent for each in cls.lineage())
            and only in (None, identity)
        ]
        return chain(owner, hooks)

    def chain(owner, hooks):
        running = hooks[-1] if hooks else owner
        if not running.overrides[method]:
            return f"{running.name}.{method}()"
        rest = chain(owner, hooks[:-1]) if hooks else implementation(owner.parent.owner(method))
        return f"{running.name}.{method}({rest})"

    return implementation(cls.owner(method))


def script(dice, classes, hooks):
    """The commands, and the lines that they should print."""
    commands, lines, objects, installed, loaded = [], [], [], {}, False
    for step in range(1500):
        choice = dice.random()
        if step == 500:
            commands.append("load")
            loaded = True
        elif not objects or choice < 0.05:
            cls = dice.choice([cls for cls in classes if loaded or not cls.late])
            commands.append(f"new {dice.choice(spellings(cls))}")
            objects.append(cls)
        elif choice < 0.25:
            hook = dice.choice(hooks)
            fitting = [i for i, cls in enumerate(objects) if any(each is hook.parent for each in cls.lineage())]
            only = dice.choice(fitting) if fitting and dice.random() < 0.3 else None
            if not any(h is hook and (None in (o, only) or o == only) for h, o in installed.values()):
                commands.append(f"install {step} {hook.name} {only}")
                installed[step] = (hook, only)
        elif choice < 0.4 and installed:
            handle = dice.choice(list(installed))
            commands.append(f"remove {handle}")
            del installed[handle]
        else:
            i = dice.randrange(len(objects))
            commands.append(f"call {i}")
            lines.append(" ".join(expected(objects[i], i, method, installed.values()) for method in METHODS))
    return commands, lines


@pytest.mark.parametrize("seed", range(12 if FULL_SCALE else 2))
def test_every_call_returns_what_the_model_says(seed, tmp_path_factory):
    dice = random.Random(seed)
    classes = [Class("Root", None, dict.fromkeys(METHODS, False))]
    for i in range(14):
        classes.append(subclass(dice, f"C{i}", classes, generic=dice.random() < 0.25, late=i >= 10))
    early, late = [cls for cls in classes if not cls.late], [cls for cls in classes if cls.late]
    hooks = [subclass(dice, f"H{i}", early[:5], least=1) for i in range(8)]

    folder = tmp_path_factory.mktemp("model")
    flags = [["-O"], ["-O", "-enable-library-evolution"], ["-Onone"]][seed % 3]
    texts = {
        "Tree": [*map(Class.source, early), f"public var makers: [String: () -> Root] = [{makers(early)}]"],
        "Late": ["import Tree", *map(Class.source, late), '@_cdecl("register") public func register() {'],
        "Hooks": ["import Tree", *map(Class.source, hooks), "let hooks: [String: AnyClass] = ["],
    }
    texts["Late"] += [f"makers.merge([{makers(late)}] as [String: () -> Root]) {{ $1 }}", "}"]
    texts["Hooks"] += [*(f'"{hook.name}": {hook.name}.self,' for hook in hooks), "]"]
    for name, text in texts.items():
        (folder / f"{name}.swift").write_text("\n".join(text))
    tree = swift_library("Tree", *flags, folder / "Tree.swift")
    later = swift_library("Late", flags[0], *using(tree), folder / "Late.swift")
    app = program(flags[0], *using(tree), folder / "Hooks.swift", *sources("Model"))

    commands, lines = script(dice, classes, hooks)
    assert any("H" in line for line in lines)
    assert run(app, later, input="\n".join(commands)).stdout.splitlines() == lines
