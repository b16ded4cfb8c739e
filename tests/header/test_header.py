"""Generated headers, compiled and run against the libraries that they describe."""

import random
import re
import shutil

import harness
import pytest
from macho import macho_library

FIXTURES = harness.ROOT / "tests/header/fixtures"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
CLANG = harness.TOOLCHAIN / "bin/clang"


def compilers():
    """Both compilers where they make code for the target under test."""
    if harness.TARGET == "native":
        return {"gcc": ["gcc"], "clang": [CLANG]}
    cross = shutil.which("aarch64-linux-gnu-gcc") if harness.TARGET == "arm64" else None
    return {"cc": harness.CC, **({"gcc": [cross, f"--sysroot={harness.SYSROOT}"]} if cross else {})}


def write_header(path, library, *options):
    path.write_text(harness.talon("header", library, *options).stdout)
    return path


def build_and_run(compiler, source, folder, libraries, *flags):
    folders = [harness.runtime(), *(library.parent for library in libraries)]
    linking = [*libraries, "-L", harness.runtime(), "-lswiftCore", *(f"-Wl,-rpath,{each}" for each in folders)]
    program = folder / "program"
    harness.tool(
        *compiler, *STRICT, *flags, "-I", folder, source, *linking, "-Wl,--allow-shlib-undefined", "-o", program
    )
    return harness.run(program, check=False)


def evolving():
    source = harness.ROOT / "tests/meta/fixtures/Evolving.swift"
    return harness.swift_library("Evolving", source, "-enable-library-evolution")


def kitchen(*flags):
    return harness.swift_library("Kitchen", FIXTURES / "Kitchen.swift", *harness.using(evolving()), *flags)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", compilers())
def test_c_drives_a_swift_library(compiler, level, tmp_path):
    library = kitchen() if level == "-O0" else kitchen("-O", "-enable-testing")
    text = write_header(tmp_path / "kitchen.h", library).read_text()
    is_old = harness.TARGET in ("swift-6.0", "arm64")
    assert ("its file does not say which compiled it" in text) == is_old
    flags = [level] if is_old else [level, "-DWITH_TYPED_ERRORS"]
    result = build_and_run(compilers()[compiler], FIXTURES / "driver.c", tmp_path, [library], *flags)
    assert (result.returncode, result.stdout) == (0, "")


def test_a_library_that_may_evolve_is_called_through_its_thunks(tmp_path):
    assert "through the library's dispatch thunk" in write_header(tmp_path / "evolving.h", evolving()).read_text()
    write_header(tmp_path / "kitchen.h", kitchen())
    (tmp_path / "main.c").write_text("""
        #include "evolving.h"
        #include "kitchen.h"
        int main(void) {
            struct Evolving_Stamp stamp;
            Evolving_Stamp_init(&stamp);
            if (talon_swift_size_of(Evolving_Stamp_type()) != sizeof stamp) return 2;
            struct Evolving_Polygon *shape = (struct Evolving_Polygon *)Kitchen_Triangle_init();
            const int64_t corners = Evolving_Polygon_corners(shape);
            talon_swift_release(shape);
            return corners != 12 || Evolving_Stamp_year_get(&stamp) != 2000;
        }\n""")
    assert build_and_run(harness.CC, tmp_path / "main.c", tmp_path, [kitchen(), evolving()]).returncode == 0


def test_layouts_need_no_library(tmp_path):
    write_header(tmp_path / "kitchen.h", kitchen())
    (tmp_path / "main.c").write_text(
        '#include "kitchen.h"\nint main(void) { return offsetof(struct Kitchen_Oven, label); }\n'
    )
    program = harness.cc(tmp_path / "program", "-std=c11", *STRICT, tmp_path / "main.c")
    assert harness.run(program, check=False).returncode == 24


def test_a_wrong_layout_does_not_compile(tmp_path):
    header = write_header(tmp_path / "kitchen.h", kitchen())
    header.write_text(header.read_text().replace("int16_t default_;", "int64_t default_;"))
    assert "as in Swift" in harness.tool(*harness.CC, "-fsyntax-only", "-xc", header, check=False).stderr


def test_functions_are_commented_and_the_rest_is_listed():
    text = harness.talon("header", kitchen()).stdout
    assert re.search(
        r"// func heat\(_: Swift.Int\) -> Swift.Int\n// Dispatch: vtable \+\d+\.\nstatic inline int64_t ", text
    )
    assert "// Dispatch: direct.\nstatic inline bool Kitchen_Oven_isOver(struct Kitchen_Oven *self, int64_t " in text
    for omission in [
        "func preheat() async: it is async",
        "func sealed(): it is not exported",
        "var degrees: Swift.Int { modify }: it is a coroutine",
        "func spread(_: Swift.SIMD4<Swift.Float>) -> Swift.Float: ",
    ]:
        assert f"//   {omission}" in text
    assert "// var minutes: Swift.Range<Swift.Int> is at offset 0, or takes no room" in text
    assert "struct Kitchen_Jar has no members here: only the running program knows its layout" in text


def test_a_pattern_brings_ancestors_and_what_they_hold(tmp_path):
    header = write_header(tmp_path / "turbo.h", kitchen(), "--type", "Kitchen.Turbo")
    text = header.read_text()
    assert "Kitchen_Oven_heat_Int(" in text and "struct Kitchen_Tray {" in text
    assert "Kitchen_Jar" not in text and "Kitchen_Point_sum" not in text
    harness.tool(*harness.CC, *STRICT, "-fsyntax-only", "-xc", header)
    result = harness.talon("header", kitchen(), "--type", "Kitchen.Turbot", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "did you mean Kitchen.Turbo" in result.stderr


def test_text_from_the_file_stays_text(tmp_path):
    hostile = tmp_path / "a*\\\n#error x.so"
    hostile.write_bytes(
        kitchen().read_bytes().replace(b"neighbour\0", b"\n#error\\\n\0").replace(b"timer\0", b"??/\n#\0")
    )
    header = write_header(tmp_path / "hostile.h", hostile)
    harness.tool(*harness.CC, "-std=c11", *STRICT, "-fsyntax-only", "-xc", header)


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_a_header_for_macho_compiles_for_apple(arch, tmp_path):
    header = write_header(
        tmp_path / "demo.h", macho_library("Demo", harness.ROOT / "tests/image/Views.swift", arch=arch)
    )
    assert "it is sent as the Objective-C message helloWorld" in header.read_text()
    (tmp_path / "use.c").write_text(
        '#include "demo.h"\nvoid use(struct Demo_MyUIView *v) { Demo_MyUIView_foo(v); Demo_MyUIView_sealed(v); }\n'
    )
    target = ["-target", f"{arch}-apple-macos13", "-ffreestanding"]
    harness.tool(CLANG, *target, *STRICT, "-O2", "-c", tmp_path / "use.c", "-o", tmp_path / "use.o")
    needed = harness.tool(harness.TOOLCHAIN / "bin/llvm-nm", "-uj", tmp_path / "use.o").stdout.split()
    assert needed == ["_$s4Demo8MyUIViewC6sealedyyF", "_swift_isaMask"]


def real_files():
    yield harness.runtime() / "libswift_Concurrency.so"
    yield "ExpoModulesCore-ios-arm64"
    if harness.FULL_SCALE:
        yield from ["swiftlint-macos-arm64", "wallpaper-macos-fat", *sorted(harness.runtime().glob("libF*.so"))]
        yield harness.runtime() / "libswiftCore.so"


@pytest.mark.parametrize("file", real_files(), ids=lambda file: str(file).rsplit("/", 1)[-1])
def test_headers_of_real_files_compile(file, tmp_path):
    path = (harness.corpus(file) or pytest.skip("the real Mach-O files are absent")) if isinstance(file, str) else file
    header = write_header(tmp_path / "real.h", path)
    for compiler in compilers().values():
        harness.tool(*compiler, *STRICT, "-fsyntax-only", "-xc", header)
    if isinstance(file, str):
        harness.tool(CLANG, "-target", "arm64-apple-macos13", "-ffreestanding", *STRICT, "-fsyntax-only", "-xc", header)


# Random signatures, which reach the stack and every register.

SCALARS = ["Int", "Int8", "UInt16", "Int32", "Double", "Float"]


def random_library(rng, count):
    """Swift whose methods weigh each argument by its position, and C that works out what they must return."""
    structs = {f"S{i}": [rng.choice(SCALARS) for _ in range(rng.randint(1, 6))] for i in range(12)}
    swift = [
        f"public struct {name} {{ {'; '.join(f'public var f{i}: {t}' for i, t in enumerate(fields))} }}"
        for name, fields in structs.items()
    ]
    swift.append("public class Host { public var bias = 3.0; public init() {}")
    c = ['#include "random.h"\nint main(void) {\nstruct Random_Host *host = Random_Host_init();\nvoid *error;']
    for number in range(count):
        pool = rng.choice([SCALARS, ["Double", "Float"], SCALARS + list(structs)])
        types, result, throws = rng.choices(pool, k=rng.randint(0, 14)), rng.choice(list(structs)), rng.random() < 0.3
        terms, arguments, total = ["bias"], ["host"], 3
        for i, type in enumerate(types):
            leaves = [f"a{i}.f{j}" for j in range(len(structs[type]))] if type in structs else [f"a{i}"]
            values = [rng.randint(1, 100) for _ in leaves]
            for leaf, value in zip(leaves, values, strict=True):
                total += value * len(terms)
                terms.append(f"Double({leaf}) * {len(terms)}")
            listed = ", ".join(map(str, values))
            arguments.append(f"(struct Random_{type}){{{listed}}}" if type in structs else listed)
        parameters = ", ".join(f"_ a{i}: {type}" for i, type in enumerate(types))
        fields = ", ".join(f"f{j}: {type}((Int(sum) + {j}) % 101)" for j, type in enumerate(structs[result]))
        body = "var sum: Double = 0; " + "".join(f"sum += {term}; " for term in terms) + f"return {result}({fields})"
        swift.append(f"public func m{number}({parameters}) {'throws ' * throws}-> {result} {{ {body} }}")
        wrong = " || ".join(f"r{number}.f{j} != {(total + j) % 101}" for j in range(len(structs[result])))
        call = f"Random_Host_m{number}({', '.join(arguments + ['&error'] * throws)})"
        c.append(
            f"struct Random_{result} r{number} = {call};\nif ({wrong}{' || error' * throws}) return {number % 250 + 1};"
        )
    return "\n".join([*swift, "}\n"]), "\n".join([*c, "talon_swift_release(host); return 0; }\n"])


def test_random_signatures_give_the_right_values(tmp_path):
    swift, c = random_library(random.Random(1), 400 if harness.FULL_SCALE else 40)
    source = harness.FIXTURES / "Random.swift"
    source.write_text(swift)
    library = harness.swift_library("Random", source)
    write_header(tmp_path / "random.h", library)
    (tmp_path / "main.c").write_text(c)
    for compiler in compilers().values():
        assert build_and_run(compiler, tmp_path / "main.c", tmp_path, [library], "-O1").returncode == 0
