"""Tests how the paths of a store folder and its devices resolve, also after a move or a copy."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.files import contents, describe, noise, write_tree
from support.stores import reopened, restored

DISKS = ["a", "b", "disks/c"]
DATA = noise(20_000)


def project(*outside, top="project"):
    """Makes a store and its devices under `top`, puts DATA in it, and returns the put's name."""
    with sw.Store.create(f"{top}/store", [*(f"{top}/{disk}" for disk in DISKS), *outside]) as store:
        return store.put(DATA)


def remove_place_file(store):
    Path(store, "place").unlink()


def present(store):
    """Returns the relative paths of the store's devices that are not missing."""
    devices = (store if isinstance(store, sw.Store) else reopened(store)).devices()
    return [os.path.relpath(one.location) for one in devices if one.state != "missing"]


def inside(top):
    return [f"{top}/{disk}" for disk in DISKS]


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", source, target], check=True)


@pytest.fixture(params=["with its place", "without its place"])
def name(request):
    name = project()
    if request.param == "without its place":
        remove_place_file("project/store")
    return name


@pytest.mark.parametrize("target", ["project2", "deep/down/project"])
def test_a_copy_with_its_devices_is_a_store_of_its_own(name, target):
    copy("project", target)
    before = contents("project")
    with reopened(f"{target}/store") as second:
        second.release(name)
        second.gc(max_unused=0, grace_seconds=0)
        second.put(b"new")
    assert contents("project") == before
    assert present(f"{target}/store") == inside(target)
    assert reopened("project/store").get(name) == DATA
    assert present("project/store") == inside("project")


def test_a_store_that_is_moved_with_its_devices_finds_them(name):
    os.renames("project", "else/where")
    assert present("else/where/store") == inside("else/where")
    assert reopened("else/where/store").get(name) == DATA


@pytest.mark.parametrize("way", [os.renames, copy])
def test_a_store_that_goes_alone_keeps_its_devices(name, way):
    way("project/store", "else/where")
    assert present("else/where") == inside("project")


def test_a_copy_does_not_borrow_a_device_that_it_has_lost(name):
    copy("project", "project2")
    shutil.rmtree("project2/a")
    assert present("project2/store") == inside("project2")[1:]


def test_a_copy_that_has_been_used_does_not_borrow_the_originals_devices():
    project()
    copy("project", "project2")
    reopened("project2/store")
    for disk in inside("project2"):
        shutil.rmtree(disk)
    with pytest.raises(sw.Unrecoverable, match="project2/a is missing"):
        reopened("project2/store")


@pytest.mark.parametrize("linked", [False, True])
def test_a_device_that_was_not_copied_stays_the_originals_until_it_is_attached(linked):
    Path("project").mkdir()
    Path("outside").mkdir()
    Path("project/link").symlink_to(Path("outside").absolute())
    project("project/link" if linked else "outside")
    copy("project", "project2")
    before = contents("outside")
    with reopened("project2/store") as second:
        second.put(b"new")
        with pytest.raises(sw.Error, match="needs every device"):
            second.gc()
    assert contents("outside") == before
    assert present(sw.Store.attach("project2/store", ["outside"]))[-1] == "outside"


def test_an_outside_device_added_to_a_store_is_not_shared_with_its_copy():
    sw.Store.create("store").add_device("outside")
    copy("store", "store2")
    assert present("store2") == [f"store2/devices/{number}" for number in range(6)]
    os.rename("store", "moved")
    assert present("moved")[-1] == "outside"


def test_a_move_keeps_the_devices_that_stayed():
    project("outside")
    for part in ("store", "a"):
        os.renames(f"project/{part}", f"new/{part}")
    assert present("new/store") == ["new/a", "project/b", "project/disks/c", "outside"]


def test_each_move_is_measured_from_the_last():
    project()
    file = Path("project/store/store.txt")
    file.write_text("# My note\n" + file.read_text())
    os.renames("project/store", "project/lower/store")
    reopened("project/lower/store")
    copy("project", "project2")
    assert present("project2/lower/store") == inside("project2")
    assert "# My note\n" in Path("project2/lower/store/store.txt").read_text()


def test_a_store_may_go_from_one_of_its_disks_to_the_next():
    devices = [f"mnt/{disk}/backup" for disk in "abc"]
    sw.Store.create("mnt/a/store", devices)
    copy("mnt/a/store", "mnt/b/store")
    assert present("mnt/b/store") == devices


def test_a_store_that_was_made_through_a_symlink_can_be_copied():
    Path("project").mkdir()
    Path("link").symlink_to("project")
    project(top="link")
    assert present("project/store") == inside("link")
    copy("project", "project2")
    assert present("project2/store") == inside("project2")


def test_an_open_store_outlives_a_change_of_the_working_folder(scratch):
    store = sw.Store.create("store", ["a", f"file://{scratch}/b"])
    name = store.put(DATA)
    Path("sub").mkdir()
    os.chdir("sub")
    store.add_device("c")
    store.replace_device("../a", "d")
    store.replace_device(f"file://{scratch}/b", "../e")
    sw.Store.attach("../store", ["c"])
    os.chdir("/")
    store.flush()
    os.chdir(scratch)
    assert present(store) == ["sub/d", "e", "sub/c"]
    assert reopened().get(name) == DATA


def test_dots_after_a_symlink_lead_where_the_system_says_and_later_links_are_kept():
    for folder in ("far/down", "first"):
        Path(folder).mkdir(parents=True)
    Path("link").symlink_to("far/down")
    Path("far/current").symlink_to("../first")
    sw.Store.create("link/../store", ["link/../a", "link/../current"])
    os.rename("first", "second")
    Path("far/current").unlink()
    Path("far/current").symlink_to("../second")
    assert present("far/store") == ["far/a", "far/current"]


def test_a_tilde_is_the_home_folder(scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch / "home"))
    store = sw.Store.create("~/store", ["~/a,site=x", Path("~/b"), "./~/c"])
    store.set_device(Path("~/b"), "site=x")
    assert present("home/store") == ["home/a", "home/b", "~/c"]
    os.rename("home/a", "home/moved")
    file = Path("home/store/store.txt")
    file.write_text(file.read_text().replace(f"{scratch}/home/a", "~/moved"))
    assert present("~/store")[0] == "home/moved"


def test_of_two_copies_of_a_device_attach_guesses_neither():
    project()
    copy("project/a", "stale")
    with pytest.raises(sw.InvalidArgument, match="copies of one device"):
        sw.Store.attach("new", ["stale", *inside("project")])
    assert not Path("new").exists()
    Path("link").symlink_to("project/a")
    assert len(present(sw.Store.attach("new", ["link", *inside("project")]))) == 3


def test_a_device_may_be_named_by_any_spelling(scratch):
    store = sw.Store.create("store", ["top/a", "top/b"])
    Path("link").symlink_to("top")
    spellings = ["top/b/", "./top//b", "link/b", "top/a/../b", f"file://{scratch}/top/b"]
    for cost, spelling in enumerate(spellings, 2):
        store.set_device(spelling, f"read-cost={cost}")
        assert [device.read_cost for device in store.devices()] == [1, cost]


def test_a_number_that_is_also_the_folder_of_another_device_is_refused():
    store = sw.Store.create("store", ["1", "2", "3"])
    with pytest.raises(sw.InvalidArgument, match="could mean device 1 .* or device 0"):
        store.retire_device("1")
    store.retire_device("./1")
    assert present(store) == ["2", "3"]


def test_nothing_is_made_under_a_mount_point_that_is_not_mounted(scratch, monkeypatch):
    store = sw.Store.create("store", ["a", "b"])
    Path("my disk").mkdir()
    Path("link").symlink_to("my disk")
    Path("fstab").write_text(f"/dev/a / ext4 rw 0 1\n/dev/b {scratch}/my\\040disk ext4 nofail\n")
    monkeypatch.setenv("LIBMOUNT_FSTAB", "fstab")
    for make in (
        lambda: sw.Store.create("new", ["c", "my disk"]),
        lambda: sw.Store.create("my disk/store", ["c"]),
        lambda: store.add_device("link/backup"),
        lambda: store.replace_device("b", "my disk/backup"),
    ):
        with pytest.raises(sw.Error, match="my disk, which is not mounted"):
            make()
    assert not os.listdir("my disk") and not Path("c").exists()
    assert store.add_device("my disk 2") == 2


@pytest.mark.full
def test_a_mount_point_that_is_mounted_is_used_and_known_under_a_second_mount(
    scratch, monkeypatch, mount_tmpfs
):
    Path("fstab").write_text(f"tmpfs {scratch}/disk tmpfs rw 0 0\n")
    monkeypatch.setenv("LIBMOUNT_FSTAB", "fstab")
    mount_tmpfs("disk")
    Path("again").mkdir()
    subprocess.run(["mount", "--bind", "disk", "again"], check=True)
    try:
        with pytest.raises(sw.InvalidArgument, match="are one folder"):
            sw.Store.create("store", ["disk", "again"])
        store = sw.Store.create("store", ["disk"])
        store.set_device("again", "site=home")
        assert store.devices()[0].site == "home"
    finally:
        subprocess.run(["umount", "again"], check=True)


def test_the_cache_is_private_in_a_folder_that_others_can_enter():
    os.mkdir("open", 0o755)
    sw.Store.create("open").close()
    assert os.stat("open/cache").st_mode & 0o777 == 0o700


def test_a_copy_leaves_a_device_to_its_original_even_if_that_has_moved():
    project("outside")
    copy("project", "trial")
    os.rename("project", "archive")
    assert present("trial/store") == inside("trial")
    assert present("archive/store") == [*inside("archive"), "outside"]


def test_a_copied_symlink_is_no_copy_of_a_device():
    sw.Store.create("store", [f"store/{number}" for number in range(3)]).close()
    os.rename("store/2", "elsewhere")
    os.symlink(os.path.abspath("elsewhere"), "store/2")
    copy("store", "trial")
    assert present("trial") == ["trial/0", "trial/1"]


def test_a_store_with_its_devices_inside_can_be_moved():
    sw.Store.create("store").backup(write_tree("source", {"file": b"data"}))
    os.rename("store", "moved")
    assert restored(reopened("moved")) == describe("source")


def test_the_store_file_can_be_edited_to_follow_a_disk(store, saved):
    os.rename("disk2", "new place")
    file = Path("store/store.txt")
    text = file.read_text().replace("disk2", "new place ")
    file.write_bytes(("\ufeff# Moved\n\n" + text).replace("\n", "\r\n").encode())
    assert reopened().status().survives_devices == 2
    file.write_text(text + "devise /mnt\n")
    with pytest.raises(sw.FormatError, match="store.txt, line 9"):
        reopened()
