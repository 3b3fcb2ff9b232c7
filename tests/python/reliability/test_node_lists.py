"""Positions in lists of devices and nodes, as people really save them."""

import pytest

import shardwell as sw


def read(tmp_path, text, reader=sw.read_nodes, **options):
    (tmp_path / "list").write_text(text, encoding="utf-8")
    return reader(tmp_path / "list", **{"warn": pytest.fail} | options)


@pytest.mark.parametrize(
    "text",
    [
        "name,latitude,longitude\na,-33.375,-70.51",
        "Lng;Lat;Node\n\u221270,51;-33,375;a",
        "Site\tLatitude (°)\tLongitude [deg]\na\t33.375° S\tW 70.51",
        "name,Latitude (°S),Longitude (W)\na,33.375,70.51",
        "id,lat_dd,long_dd\na,33.375 south,70.51w",
        "name;lat;lon\na;33°22'30\"S;70° 30\u2032 36\u2033 W",
        "name,lat,lon\na,-3.3375E+01,-7.051E+01",
        "name,lat,lon\na,-33 22 30,-70:30:36",
        "name,lat,lon\na,S33\xba22.5',W70°30.6'",
        'name,Coordinates\na,"-33.375, -70.51"',
        "name;GPS\na;33°22'30\"S 70°30'36\"W",
        "name;Lat/Long\na;-33,375 -70,51",
        '[[node]]\nname = "a"\nlat = -33.375\nlon = -70.51',
    ],
)
def test_latitude_and_longitude(tmp_path, text):
    (node,) = read(tmp_path, text)
    assert node.name == "a"
    assert (node.position.latitude, node.position.longitude) == pytest.approx((-33.375, -70.51))


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y\na,-1500,30.48",
        "name,x_km,y\na,-1.500,30.48",
        "name;X (km);Y (ft)\na;\u22121,5;100",
        "name,easting_m,northing\na,-1.5 km,30.48m",
    ],
)
def test_x_and_y(tmp_path, text):
    (node,) = read(tmp_path, text)
    assert (node.position.x_meters, node.position.y_meters) == pytest.approx((-1500, 30.48))


def test_a_node_may_fail_more_than_once_a_year(tmp_path):
    nodes = read(tmp_path, "name,x,y,mttf,capacity,count\nn,1,2,3 months,1GB,2")
    at = sw.Position(x_meters=1, y_meters=2)
    assert nodes == [sw.StorageNode(name, at, 4, 10**9) for name in ("n1", "n2")]


def test_a_site_s_position_is_given_once(tmp_path):
    text = "location,capacity,site,lat,lon\na,1TB,Home,1,2\nb,1TB,home,,\nc,1TB,Work,,\n"
    at = sw.Position(latitude=1, longitude=2)
    devices = read(tmp_path, text, sw.read_devices, positions=True)
    assert [device.position for device in devices] == [at, at, None]


def test_coordinates_that_are_not_wanted_are_not_read(tmp_path):
    warnings = []
    (device,) = read(tmp_path, "path,size,x\na,1TB,yes", sw.read_devices, warn=warnings.append)
    assert device == sw.PlannedDevice("a", 10**12)
    assert "not used: 'x'. Positions count only with a regional event" in warnings[0]


def test_a_rack_is_a_site_unless_the_list_has_a_wider_level(tmp_path):
    text = "name,size,Rack\na,1TB,R1\nb,1TB,R2"
    assert [one.site for one in read(tmp_path, text, sw.read_devices)] == ["R1", "R2"]
    warnings = []
    text = "name,size,Rack,Data Center\na,1TB,R1,East\nb,1TB,R2,East"
    devices = read(tmp_path, text, sw.read_devices, warn=warnings.append)
    assert [one.site for one in devices] == ["East", "East"]
    assert len(warnings) == 1 and "the rack is not used" in warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,lat,lon\na,1,2\nb,-122.3,47.6", "line 3: a latitude is from -90 to 90"),
        ("name,lat,lon\na,70W,33S", "swapped"),
        ("name,lat,lon\na,-33S,70W", "both a minus and a hemisphere"),
        ("name,lat,lon (W)\na,33,-70", "both a minus and a hemisphere"),
        ("name,lat,lon\na,33°61',70", "is not a latitude"),
        ("name,lat,lon\na,33.5°10',70", "is not a latitude"),
        ("name,lat,lon\na,3322.5,70", "is not a latitude"),
        ("name;lat;lon\na;47.376.900;8", "is not a latitude"),
        ("name;gps\na;47,37", "is not a latitude and a longitude"),
        ("name,lat,lon\na,33,", "line 2: .* this has only latitude"),
        ("name,lat,lon\na,1,2\nb,,", "line 3: 'b' has no position"),
        ("name,lat,lon,x,y\na,1,2,,\nb,,,1,2", "line 3: give all positions"),
        ("name,x,y\na,8.5417,47.3769", "degrees or metres"),
        ("name;x;y\na;1.500;2,5", "point in '1.500' may mark thousands"),
        ("name;x;y\na;1,500;2", "thousands or decimals"),
        ("name,site,x,y\na,s,1,1\nb,s,,\nc,s,2,2", "line 3: .* others at s have several"),
        ("name,capacity\na,1TB", "expected a header with name, and latitude"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        read(tmp_path, text)
