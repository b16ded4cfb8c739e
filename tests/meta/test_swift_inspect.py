import harness
from conftest import FIXTURES


def test_swift_inspects_objects_types_and_files():
    program = harness.swift_program("Inspecting", FIXTURES / "Inspecting.swift", *harness.IMPORT_TALON)
    assert harness.run(program, program).stdout.splitlines() == [
        'Inspecting.Rack Inspecting.Shelf<Swift.String> 48 ["Inspecting.Counted"]',
        "flag Swift.Bool 16 strong",
        "item A 24 strong",
        "neighbour Inspecting.Rack? 40 weak",
        "true 1",
        "true",
        "true",
        "nil",
        "cannot inspect () -> (): it is not a class, struct or enum of Swift's",
        "true",
    ]
