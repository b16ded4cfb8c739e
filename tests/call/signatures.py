"""Writes a Swift module of seeded random types and functions, and the list of calls that the driver makes."""

import random
from dataclasses import dataclass, field

INTEGERS = ["Int", "Int", "Int8", "UInt8", "Int16", "UInt16", "Int32", "UInt32", "UInt64", "Bool", "Bool"]
# Float16 is only in Half: swiftc miscompiles a struct in which integers that follow one share its word.
FLOATS = ["Double", "Double", "Float", "Float"]
COMMON = ["String", "String", "Counted", "Counted", "UnsafeRawPointer", "Character", "Frozen", "Closed", "Action"]
RARE = ["Substring", "Range<Int8>", "Range<Double>", "ArraySlice<Counted>", "Word", "Hidden", "Open"]
RARE += ["Half"]
RARE += ["SIMD2<Float>", "SIMD3<Float>", "SIMD4<Double>", "SIMD4<Int8>", "SIMD2<Int32>", "SIMD8<Int16>", "Watcher"]
EXISTENTIALS = ["Any", "AnyObject", "any Error", "any Second", "any Shared", "any Shared & Third", "any Second.Type"]
CONFORMING = ["Swift.Int", "Swift.Double", "Swift.String", "Seeds.Counted", "Seeds.Hidden", "Seeds.Frozen"]
# A constraint, and what a body calls to show that it was given the right witness tables.
CONSTRAINTS = {
    "": {},
    "First": {"first": 1},
    "Second": {"first": 1, "second": 2},
    "Third & Second": {"second": 2, "third": 3},
    "AnyObject": {},
    "Shared & Third": {"shared": 4, "third": 3},
    "Counted": {"third": 3},
}
CLASS_BOUND = ["AnyObject", "Shared & Third", "Counted"]

PRELUDE = """import Seeds
public struct Pair<A, B>: Seeded { public var a: A, b: B; public init(seed: Int) { (a, b) = make(seed) } }
public struct Half: Seeded {
    public var a: Int8, b: Float16, c: Float
    public init(seed: Int) { (a, b, c) = make(seed) }
}
public struct Bag<A>: Seeded { public var a: [A], b: Int8; public init(seed: Int) { (a, b) = make(seed) } }
public enum Either<A, B>: Seeded {
    case a(A), b(B), neither
    public init(seed s: Int) { self = s % 3 == 0 ? .neither : s % 3 == 1 ? .a(make(s)) : .b(make(s)) }
}
public final class Cell<A>: Counted, @unchecked Sendable {}
public final class Keyed<A: Second>: Counted, @unchecked Sendable {}
"""


@dataclass
class Host:
    """Where functions are declared: its opening line, and the type that the driver calls them on."""

    opening: str
    name: str
    self_type: str
    kinds: list
    parameters: dict = field(default_factory=dict)
    members: list = field(default_factory=list)


class Generator:
    def __init__(self, seed, module, cpu):
        self.random = random.Random(seed)
        self.module = module
        self.floats = FLOATS + (["Float80"] if cpu == "x86_64" else [])
        self.declarations, self.values, self.errors, self.calls = [], [], [], []

    def chance(self, probability):
        return self.random.random() < probability

    def type(self, depth=0, parameters=()):
        pick = self.random.choice
        if parameters and self.chance(0.35):
            name = pick(list(parameters))
            shapes = ["{}", "{}", "{}", "{}?", "[{}]", "Cell<{}>", "Bag<{}>", "Pair<{}, Int8>", "({}, Double)"]
            shapes += ["Either<{}, Int>", "Cell<[{}]>"] + ["Keyed<{}>"] * 2 * ("Second" in parameters[name])
            return pick(shapes).format(name)
        roll = self.random.random()
        if depth < 2 and roll < 0.22:
            a, b = self.type(depth + 1, parameters), self.type(depth + 1, parameters)
            shapes = [f"Optional<{a}>"] * 3 + [f"({a}, {b})"] * 2 + [f"({a}, (Int8, {b}), Bool)", f"[{a}]"]
            return pick([*shapes, f"[Int: {a}]", f"Pair<{a}, {b}>", f"Either<{a}, {b}>", f"Result<{a}, Closed>"])
        if self.values and roll < 0.42:
            return pick(self.values)
        return pick(self.random.choices([INTEGERS, self.floats, COMMON, RARE, EXISTENTIALS], [10, 6, 5, 2, 2])[0])

    def declare_struct(self, name, frozen, conformance="", depth=1):
        small = self.chance(0.5)
        count = self.random.choice([0, 1, 2, 2, 3, 3, 4, 5])
        types = [self.random.choice(INTEGERS + self.floats) if small else self.type(depth) for _ in range(count)]
        if conformance:
            types = [self.random.choice([*INTEGERS, "String", "Counted", "Double", "Open"]) for _ in range(count)]
        # Before Swift 6.3 nothing in a binary tells an empty frozen struct from a resilient one.
        frozen = frozen and count > 0
        access = "public" if frozen or self.chance(0.7) else "private"
        fields = "".join(f"{access} var p{i}: {type}; " for i, type in enumerate(types))
        body = "".join(f"p{i} = make(mix(seed, {i})); " for i in range(count))
        self.declarations.append(
            f"{'@frozen ' * frozen}public struct {name}: Seeded{conformance} "
            f"{{ {fields}public init(seed: Int) {{ {body}}} }}"
        )

    def declare_enum(self, name, frozen, conformance=""):
        payloads = self.random.choice([0, 1, 1, 2, 3])
        empty = self.random.choice([0, 1, 3] if payloads else [1, 2, 5])
        choose = (lambda: self.random.choice([*INTEGERS, "String", "Counted"])) if conformance else lambda: self.type(1)
        cases = [f"{'indirect ' * self.chance(0.1)}case c{i}({choose()})" for i in range(payloads)]
        cases += [f"case c{payloads + i}" for i in range(empty)]
        values = [f".c{i}(make(seed))" if i < payloads else f".c{i}" for i in range(len(cases))]
        arms = "".join(f"case {i}: self = {value}; " for i, value in enumerate(values[1:], 1))
        self.declarations.append(
            f"{'@frozen ' * frozen}public enum {name}: Seeded{conformance} {{ {'; '.join(cases)}\n"
            f"public init(seed: Int) {{ switch seed % {len(cases)} {{ {arms}default: self = {values[0]} }} }} }}"
        )

    def declare_types(self, count):
        for index in range(count):
            declare = self.random.choice([self.declare_struct, self.declare_struct, self.declare_enum])
            is_error = index % 5 == 0
            declare(f"V{index}", self.chance(0.6), ", Error" * is_error)
            self.values.append(f"V{index}")
            self.errors += [f"V{index}"] * is_error

    def hosts(self):
        m, methods = self.module, ["method", "method", "static"]
        values = ["method", "mutating", "static", "consuming"]
        hosts = [Host("", m, "-", ["free"])] * 3 + [
            Host("open class Base: Counted, @unchecked Sendable {", f"{m}.Base", f"{m}.Derived", [*methods, "class"]),
            Host(
                "open class Generic<A: First>: Counted, @unchecked Sendable {",
                f"{m}.Generic",
                f"{m}.Generic<Swift.String>",
                [*methods, "class"],
                {"A": "First"},
            ),
            Host(
                "extension Generic where A: Second {",
                f"{m}.Generic",
                f"{m}.Generic<Swift.Int>",
                methods,
                {"A": "Second"},
            ),
            Host("extension Bag {", f"{m}.Bag", f"{m}.Bag<Swift.Double>", values, {"A": ""}),
            Host(
                "extension Pair where B: Third {",
                f"{m}.Pair",
                f"{m}.Pair<Swift.Int8, Seeds.Hidden>",
                values,
                {"A": "", "B": "Third"},
            ),
            Host("extension Bag where A == Int {", f"{m}.Bag", f"{m}.Bag<Swift.Int>", values),
            Host("extension Second {", "Seeds.Second", "Seeds.Frozen", values[:3], {"Self": "Second"}),
            Host("extension Third where Self: Counted {", "Seeds.Third", "Seeds.Counted", methods, {"Self": "Counted"}),
            Host("extension First where Self: Second {", "Seeds.First", "Seeds.Hidden", methods, {"Self": "Second"}),
            Host("extension Shared {", "Seeds.Shared", "Seeds.Counted", methods, {"Self": "Shared"}),
            Host("extension Witness {", f"{m}.Contract", f"{m}.Witness", ["requirement"]),
        ]
        for name in self.random.sample(self.values, 4):
            hosts.append(Host(f"extension {name} {{", f"{m}.{name}", f"{m}.{name}", values))
        return hosts

    def parameter(self, index, parameters):
        if self.chance(0.04):
            return f"_ a{index}: {self.random.choice(['Int', 'Counted', *parameters])}.Type", False
        modifier = self.random.choices(["", "inout ", "__owned ", "__shared "], [12, 2, 3, 1])[0]
        return f"_ a{index}: {modifier}{self.type(0, parameters)}", modifier == "inout "

    def function(self, name, host):
        kind = self.random.choice(host.kinds)
        own = {f"T{i}": self.random.choice(list(CONSTRAINTS)) for i in range(self.random.choice([0, 0, 0, 1, 1, 2]))}
        parameters = {**host.parameters, **own}
        declared = [self.parameter(i, parameters) for i in range(self.random.choice([0, 1, 2, 3, 4, 5, 7, 11]))]
        declared += [(f"_ a{len(declared) + i}: {shape.format(name)}", False) for i, (name, shape) in enumerate(
            (name, self.random.choice(["{}", "{}.Type", "Cell<{}>", "[{}]"])) for name in own)]  # fmt: skip
        result = "Void" if self.chance(0.1) else self.type(0, parameters)
        is_async = self.chance(0.2)
        # swiftc 6.0 crashes on an Int128 that an async function keeps.
        if not is_async and self.chance(0.08):
            declared.append((f"_ a{len(declared)}: Int128", False))
            result = self.random.choice([result, "Int128", "(Bool, Int128)"])
        error = self.random.choices([None, "", "Open", "Closed", self.random.choice(self.errors)], [12, 3, 1, 1, 3])[0]
        effects = " async" * is_async + ("" if error is None else f" throws({error})" if error else " throws")
        generics = f"<{', '.join(f'{n}: {c}' if c else n for n, c in own.items())}>" if own else ""
        head = f"func {name}{generics}({', '.join(text for text, _ in declared)}){effects} -> {result}"

        body = ["await Task.yield()"] * (is_async and self.chance(0.5))
        body += ["note(copy self)" if kind == "consuming" else "note(self)"] * (kind not in ("free", "static", "class"))
        body += [f"note(a{i})" for i in range(len(declared))]
        for parameter, constraint in parameters.items():
            body += [f"expect({parameter}.{call}(), {n})" for call, n in CONSTRAINTS.get(constraint, {}).items()]
        body += [f"a{i} = answer()" for i, (_, is_inout) in enumerate(declared) if is_inout]
        body += ["self = answer()"] * (kind == "mutating")
        body += [f"if shouldThrow() {{ throw answer() as {error or 'Open'} }}"] * (error is not None)
        modifier = kind if kind in ("static", "class", "mutating", "consuming") else ""
        host.members.append((head, f"public {modifier} {head} {{ {'; '.join([*body, 'return answer()'])} }}"))

        arguments = ["Seeds.Counted" if c in CLASS_BOUND else self.random.choice(CONFORMING) for c in own.values()]
        thrown = "-" if error is None else f"{self.module if error in self.errors else 'Seeds'}.{error or 'Open'}"
        full_name = f"{host.name}.{name}({'_:' * len(declared)})"
        self.calls.append("\t".join([full_name, kind, host.self_type, thrown, *arguments]))

    def generate(self, count):
        """Returns the module's source, and a line for each function."""
        self.declare_types(max(count // 5, 10))
        hosts = self.hosts()
        for index in range(count):
            self.function(f"f{index}", self.random.choice(hosts))
        lines = [PRELUDE, *self.declarations, "public final class Derived: Base, @unchecked Sendable {}"]
        lines += [
            "public struct Witness: Seeded, Contract { let a: Counted; public init(seed: Int) { a = make(seed) } }"
        ]
        for host in hosts[2:]:
            lines += [host.opening, *(text for _, text in host.members), "}" * bool(host.opening)]
            if host.kinds == ["requirement"]:
                lines += ["public protocol Contract {", *(head for head, _ in host.members), "}"]
        return "\n".join(lines) + "\n", "\n".join(self.calls) + "\n"
