import json

import harness
import pytest

FIXTURES = harness.ROOT / "tests/meta/fixtures"
BUILT = harness.BUILD / "fixtures"
MARKET = BUILT / f"libMarket{harness.LIBRARY_SUFFIX}"


def dump(file, *options):
    return json.loads(harness.talon("dump", "--json", file, *options).stdout)


def by_name(items):
    return {item["name"]: item for item in items}


def real(name):
    return harness.corpus(name) or pytest.skip("the folder of real Mach-O files is absent")


@pytest.fixture(scope="session")
def market():
    return dump(MARKET)
