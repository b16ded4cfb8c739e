"""Replacement by name, initializers and deinit, and what is refused."""

from scenario import hookable, passes, program, sources


def test_unoptimised():
    passes(program("-Onone", *sources("Ledger", "Functions")), "-Onone")


def test_talon_flags_keep_an_optimised_module_fully_hookable():
    passes(program(*hookable("App"), *sources("Ledger", "Functions")))
