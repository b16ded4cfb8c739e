"""How talon dump joins Objective-C metadata to Swift types."""

import harness
import pytest
from conftest import by_name, dump, real
from macho import macho_library


@pytest.fixture(scope="module")
def views():
    return macho_library("Demo", harness.ROOT / "tests/image/Views.swift")


def methods(declarations, name):
    return by_name(by_name(declarations["types"] + declarations["extensions"] + declarations["objc"])[name]["methods"])


def test_the_three_kinds_of_exposure_are_told_apart(views):
    found = dump(views)
    view, model = methods(found, "Demo.MyUIView"), methods(found, "Demo.Model")
    assert (view["Demo.MyUIView.plain()"]["dispatch"], view["Demo.MyUIView.plain()"]["selector"]) == (["vtable"], None)
    for method, dispatch, selector, role in [
        (view["Demo.MyUIView.foo()"], ["vtable", "objc"], "foo", "exposed"),
        (view["Demo.MyUIView.sealed()"], ["direct", "objc"], "sealed", "exposed"),
        (view["Demo.MyUIView.layoutSubviews()"], ["objc"], "layoutSubviews", "override"),
        (model["Demo.Model.helloWorld()"], ["objc"], "helloWorld", "dynamic"),
        (model["Demo.Model.added(_:)"], ["objc"], "renamed:", "dynamic"),
    ]:
        assert (method["dispatch"], method["selector"], method["objc"]) == (dispatch, selector, [role])
        assert method["address"] and method["trampoline"] not in (None, method["address"])
    assert methods(found, "__C.UIView")["__C.UIView.decorate()"]["selector"] == "decorate"
    assert [(each["kind"], each["name"]) for each in found["objc"]] == [("protocol", "Demo.Delegate")]
    assert "objc foo (@objc: Swift callers bypass the message), trampoline 0x" in harness.talon("dump", views).stdout


def test_offsets_below_a_class_of_unknown_size_are_not_claimed(views):
    types = by_name(dump(views)["types"])
    peer = types["Demo.MyUIView"]["fields"][0]
    assert (types["Demo.MyUIView"]["instanceSize"], peer["offset"], peer["compiledOffset"]) == (None, None, 8)
    assert types["Demo.Model"]["instanceSize"] == 8


def test_a_real_framework_has_its_views_and_objective_c_classes():
    found = dump(real("ExpoModulesCore-ios-arm64"))
    assert by_name(found["types"])["ExpoModulesCore.ExpoFabricView"]["objcName"] == "ExpoFabricView"
    layouts = [m for type in found["types"] for m in type["methods"] if m["selector"] == "layoutSubviews"]
    assert layouts and all(method["objc"] == ["override"] for method in layouts)
    helper = by_name(found["objc"])["__C.CoreModuleHelper"]
    assert (helper["superclass"], helper["methods"][0]["selector"]) == ("__C.NSObject", "getVersion")
    assert {each["kind"] for each in found["objc"]} >= {"class", "protocol"}
