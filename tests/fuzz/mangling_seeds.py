"""Real symbols, some with their names after them, and types with symbolic references."""

import harness
import swift_symbols


def seeds():
    symbols = swift_symbols.of_fixtures("-O") + swift_symbols.of([swift_symbols.library("swiftCore")])[::50]
    names = harness.talon("demangle", "--unique", input="\n".join(symbols)).stdout.splitlines()
    for number, (symbol, name) in enumerate(zip(symbols, names, strict=True)):
        yield (symbol if number % 4 else f"{symbol}\n{name}").encode()
    for target in range(8):
        for rest in (b"", b"ySi_SSG", b"_pSg", b"yxQo_", b"1xVSg"):
            yield b"\x01" + target.to_bytes(4, "little") + rest
    yield b"$s4Shop4TillC5priceyS2iF\n*.pr*(_: Int)"
    yield b"_TtGCFC4Shop4Till4openFzT2atSi_T_L_5LocalGSqSS__"
    yield b"@__swiftmacro_4Shop0012mainswift_tiAIefMX4_7_9stringifyfMf_"
    yield b"$s1a1fyyF12$s1a1gyyFTmSiSS3abcTf3pfSSi3psb_n"
