"""Tests the parsing of a device's location and properties."""

import os
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run

pytestmark = pytest.mark.plain_only


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("/a", {}),
        ("/a,b/c,d", {}),
        ("/a,b=c/d", {}),
        ("s3://b/x?endpoint=http://h:9&profile=p,site=cloud", {"site": "cloud"}),
        ("/a,capacity=4TB,read-cost=10", {"capacity_bytes": 4 * 10**12, "read_cost": 10}),
        ("/a, Capacity = 1.5 GiB, AFR=1.5 %", {"capacity_bytes": 3 << 29, "afr": 0.015}),
        ("/a,afr=25%", {"afr": 0.25}),
        ("/a,afr=0.02,read_cost=0", {"afr": 0.02, "read_cost": 0}),
    ],
)
def test_a_device_is_read_as_people_type_it(text, said):
    spec = sw.DeviceSpec.parse(text)
    assert spec == sw.DeviceSpec(text.split(",")[0] if said else text, **said)
    assert sw.DeviceSpec.parse(str(spec)) == spec


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("capacty=4TB", "'capacty=4TB' is not one of"),
        ("capacity=4XB", "not a size"),
        ("capacity=-1", "not a size"),
        ("afr=1.5", "such as 1.5%"),
        ("afr=0.5", "ambiguous"),
        ("afr=1,5%", "as in 1.5%"),
        ("read-cost=nan", "not a read cost"),
        ("read-cost=-2", "from 0"),
        ("site=a,site=b", "twice"),
        ("site=a/b", "slash"),
    ],
)
def test_bad_properties_are_refused_before_anything_is_made(properties, cause):
    with pytest.raises(sw.InvalidArgument, match=cause):
        sw.Store.create("store", ["a", f"b,{properties}"])
    assert os.listdir() == []


@pytest.mark.plain_only
def test_a_property_set_apart_by_a_space_does_not_become_a_device():
    assert "is a property" in run("init", "store", "a,", "site=home", "b", status=2).stderr
    assert not os.listdir()


def test_a_folder_may_have_a_name_that_looks_like_properties():
    store = sw.Store.create("store", [Path("a,site=x"), "b,c=d/,site=y"])
    found = [(os.path.basename(one.location), one.site) for one in store.devices()]
    assert found == [("a,site=x", ""), ("b,c=d", "y")]
