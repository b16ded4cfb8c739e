"""`talon demangle` against the toolchain's own demangler."""

import subprocess

import harness
import pytest
import swift_symbols

ORACLE = harness.TOOLCHAIN / "bin/swift-demangle"
PRICE = "$s4Shop4TillC5priceyS2iF"

# Forms that neither the fixtures nor the libraries below are sure to hold.
RARE = """
    _TtC4Shop4Till _TtCO4Shop5Kinds4Till _TtP4Shop6Priced_ _TtGC4Shop3BoxGSqSS__ _TtCs12_SwiftObject
    _TtC4ShopP33_0123456789ABCDEF0123456789ABCDEF4Till _TtCE4ShopCSo8NSObject4Till _TtGC1a1BTSiSS__ _TtGC1a1BFSiSS_
    _TtCFC4Shop4Till4openFzT2atSi_T_L_5Local _TtCFF4Shop3runFT_T_U0_FT_T_L_5Local _TtCZFV4Shop5Moneyg4zeroSiL_5Local
    @__swiftmacro_4Shop1x9stringifyfMf_ @__swiftmacro_4Shop1SV1x7ObservefMa_ @__swiftmacro_4Shop1S7ObservefMm_1xfMu_
    @__swiftmacro_4Shop0012mainswift_tiAIefMX4_7_9stringifyfMf_ $s4Shop1m1aySi_tcfm $S4Shop1fyyF $e4Shop1fyyF
    $s1a1fyyF.resume.0 $sSi_SStXSqD $sSiSSXSDD $s$2_SiXSAD $s$2_SiBVD $sBi32_Bv4_D $sSiz_SSXxD $sxz_Si_lXXD
    $s1a1fyyF3abcSiTf1cC0_n $s1a1fyyFSiSSTf3pSi3Si4_n $s1a1fyyFSi_Tt0t2g5 $s1a1fyyxlF1SL_VySi_GD $s1a1fyyFTJrSpSr
    $s1a1fyyFWJrSpSr $s1a1fQryFQOyQo_SgD $sxQe_SgD $s1a1CC1x_yXZ1DCD $s1a1x_1y_WZ $sIeg_SiTZ1_ $s1a1fyyFTemnb_
    $s1a1xSivg1yL_Sivg $s1a1CC1xSivx $s1a1CC1xSivyTwc $s1a1CC1fyyFTwd $s1a1CC1fyyYaKFTE $s1a1CC1xSivaP
    $s $s4Shop4Til $sA_ $s1a1fyyFTf $s99999999999a
""".split()


def differences(symbols):
    text = "".join(f"{symbol}\n" for symbol in symbols)
    theirs = harness.tool(ORACLE, "--compact", input=text).stdout.splitlines()
    ours = harness.talon("demangle", input=text).stdout.splitlines()
    return [row for row in zip(symbols, theirs, ours, strict=True) if row[1] != row[2]]


def assert_same(symbols, at_least):
    """The toolchain prints "<null node pointer>" for the type of an existential shape, where Talon prints the type."""
    assert len(symbols) >= at_least
    different = differences(symbols)
    print(f"{len(different)} of {len(symbols)} differ", *(row[0] for row in different), sep="\n")
    assert [row for row in different if "<null node pointer>" not in row[1]] == []
    return len(different)


@pytest.mark.parametrize("optimization", ["-Onone", "-O"])
def test_all_that_the_compiler_emits_for_the_fixtures(optimization):
    assert_same(swift_symbols.of_fixtures(optimization), 400)


def test_rare_forms():
    assert differences(RARE) == []


def test_clones_of_clones_name_the_functions_that_were_passed_to_them():
    symbol = PRICE
    for _ in range(6):
        symbol = f"$s1a1fyyF{len(symbol)}{symbol}Tf3pf_n"
    assert differences([symbol]) == []


def test_the_toolchains_libraries():
    if harness.FULL_SCALE:
        files = swift_symbols.toolchain_files()
    else:
        files = map(swift_symbols.library, ("swiftCore", "swift_Concurrency", "FoundationEssentials"))
    symbols = swift_symbols.of(files)
    assert assert_same(symbols, 20000) <= len(symbols) / 10000


@pytest.mark.parametrize("name", swift_symbols.CORPUS_FILES[0 if harness.FULL_SCALE else 1 :])
def test_the_corpus(name):
    if not (file := harness.corpus(name)):
        pytest.skip("the corpus is absent")
    assert_same(swift_symbols.of([file]), 100)


def test_arguments_are_taken_as_the_toolchain_takes_them():
    words = [PRICE, f"_{PRICE}", PRICE[1:], "__TtC4Shop4Till", "main", "two words"]
    assert harness.talon("demangle", *words).stdout == harness.tool(ORACLE, "--compact", *words).stdout


def test_the_filter_changes_only_symbols():
    text = f"0010 T {PRICE}\n<_{PRICE}+0x10>: call {PRICE}@plt, $5 _Thread $sum\tcafé\n\n".encode()
    ours = harness.talon("demangle", input=text, text=False).stdout
    assert ours == harness.tool(ORACLE, "--compact", input=text, text=False).stdout
    assert ours.count(b"Shop.Till.price(Swift.Int) -> Swift.Int") == 3
    unfinished = b"\0\xff\x1b[1m " + PRICE.encode()
    assert (
        harness.talon("demangle", "--name", input=unfinished, text=False).stdout == b"\0\xff\x1b[1m Shop.Till.price(_:)"
    )


def test_the_filter_answers_as_lines_arrive_and_joins_a_split_symbol():
    command = harness.command(harness.TALON, "demangle", "--unique")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(f"first\n{PRICE[:9]}".encode())
        assert process.stdout.readline() == b"first\n"
        process.stdin.write(f"{PRICE[9:]}\n".encode())
        assert process.stdout.readline() == b"Shop.Till.price(_: Swift.Int) -> Swift.Int\n"


def test_a_word_longer_than_the_buffer_passes_through():
    text = "$s" + "x" * 3_000_000 + "\n"
    assert harness.talon("demangle", input=text).stdout.count("x") == 3_000_000


def test_control_characters_in_a_name_are_escaped():
    assert harness.talon("demangle", "$s1a4\x1b[2JVN").stdout == "type metadata for a.\\x1b[2J\n"
