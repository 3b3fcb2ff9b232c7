"""Stores on a real S3 server."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import COMMAND, TIMEOUT_SECONDS, run, run_json
from support.files import MB, contents, describe, noise, sample_tree, write_tree
from support.s3_server import Answer, credentials, device_url, error_answer
from support.stores import restored

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


def urls(server, bucket, count=3, **options):
    return [device_url(server.port, f"{bucket}/d{number}", **options) for number in range(count)]


def act_as(monkeypatch, user):
    for variable, value in credentials(user).items():
        monkeypatch.setenv(variable, value)


def objects(url):
    device = sw.url_device(url)
    return {f"arenas/{name}": device.size_bytes(f"arenas/{name}") for name in device.list("arenas")}


@pytest.fixture
def device(relay, bucket):
    made = sw.url_device(device_url(relay.port, f"{bucket}/d", timeout=3))
    made.prepare()
    made.put("label", b"0123456789")
    relay.requests.clear()
    return made


def test_the_life_of_a_store_in_buckets_and_a_folder(seaweed, bucket, monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", "made up")
    monkeypatch.setenv("SHARDWELL_KEY_COST", "1")
    remote = urls(seaweed, bucket)
    run("init", "store", *remote, "disk", "--code", "rs:2+2", "--encrypt")
    with sw.Store.open("store") as store:
        old = store.backup(write_tree("old", {"large": noise(4 * MB, 7)}))
        store.backup(sample_tree())

        first, second = map(sw.url_device, remote[:2])
        whole = objects(remote[0])
        first.remove(max(whole, key=whole.get))
        name, size = max(objects(remote[1]).items(), key=lambda item: item[1])
        intact = second.get(name, 0, size)
        second.put(name, intact[:5000] + b"rot" + intact[5003:])
        run("scrub", "store", status=3)
        store.scrub(repair=True)
        assert objects(remote[0]) == whole
        assert second.get(name, 0, size) == intact

        store.forget(old.id)
        store.gc()
        assert sum(objects(remote[0]).values()) < sum(whole.values()) - 1.9 * MB
    with sw.Store.attach("elsewhere", remote[:2]) as store:
        assert restored(store) == describe("source")
    stored = b"".join(contents("store", "elsewhere", "disk").values())
    assert b"s3://" in stored
    assert b"made-up-secret" not in stored


def test_the_endpoint_and_the_keys_may_come_from_the_usual_places(seaweed, bucket, monkeypatch):
    sw.url_device(urls(seaweed, bucket)[0]).prepare()
    endpoint = f"http://127.0.0.1:{seaweed.port}"
    secret = credentials()["AWS_SECRET_ACCESS_KEY"]
    Path("config").write_text(
        f"[profile p]\naws_access_key_id = owner\naws_secret_access_key = {secret}\n"
    )
    act_as(monkeypatch, "reader")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.path.abspath("config"))
    sw.url_device(f"s3://{bucket}?profile=p").put("x", b"by the owner")
    assert sw.url_device(f"s3://{bucket}").get_start("x", 99) == b"by the owner"
    with pytest.raises(OSError, match="AccessDenied"):
        sw.url_device(f"s3://{bucket}").put("x", b"by the reader")


def test_wrong_keys_are_named_as_the_cause(seaweed, bucket, monkeypatch):
    sw.Store.create("store", urls(seaweed, bucket, 1)).close()
    act_as(monkeypatch, "stranger")
    with pytest.raises(sw.Error, match="InvalidAccessKeyId"):
        sw.Store.open("store")


def test_a_bucket_of_more_than_a_thousand_objects(seaweed, bucket):
    [url] = urls(seaweed, bucket, 1)
    with sw.Store.create("store", [url], "rs:200+56") as store:
        names = {}
        for seed in range(4):
            names[store.put(noise(1000, seed))] = noise(1000, seed)
            store.flush()
    count = len(objects(url))
    assert count > 1000
    assert count % 256 == 0
    with sw.Store.attach("elsewhere", [url]) as store:
        assert store.status().survives_shards == 56
        assert {name: store.get(name) for name in names} == names


def test_machines_that_cannot_delete_back_up_while_gc_runs(seaweed, bucket, monkeypatch):
    devices = urls(seaweed, bucket)
    shared = {"shared": noise(MB)}
    with sw.Store.create("store", devices, "rs:2+1") as store:
        store.forget(store.backup(write_tree("forgotten", shared)).id)
        with monkeypatch.context() as patch:
            act_as(patch, "appender")
            with pytest.raises(OSError, match="AccessDenied"):
                sw.url_device(devices[0]).remove("label")
            machines = []
            for name in "abc":
                sw.Store.attach(f"store-{name}", devices).close()
                write_tree(name, {**shared, "own": noise(MB, ord(name))})
                machines.append(subprocess.Popen([*COMMAND, "backup", f"store-{name}", name]))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while any(machine.poll() is None for machine in machines) and time.monotonic() < deadline:
            store.gc()
            time.sleep(0.3)
        assert [machine.wait(1) for machine in machines] == [0, 0, 0]
        store.gc(grace_seconds=0)
    act_as(monkeypatch, "reader")
    with sw.Store.attach("restorer", devices) as store:
        for name in "abc":
            assert restored(store, name) == describe(name)


def test_gc_that_may_not_delete_says_so_and_loses_nothing(seaweed, bucket, monkeypatch):
    with sw.Store.create("store", urls(seaweed, bucket), "rs:2+1") as store:
        store.forget(store.backup(sample_tree("old", 5)).id)
        store.backup(sample_tree())
    act_as(monkeypatch, "appender")
    with sw.Store.open("store") as store:
        with pytest.raises(sw.IoError, match="AccessDenied"):
            store.gc()
        assert restored(store) == describe("source")


def test_a_batch_that_may_not_be_deleted_fails(seaweed, bucket, monkeypatch):
    [url] = urls(seaweed, bucket, 1)
    act_as(monkeypatch, "appender")
    device = sw.url_device(url)
    for name in "ab":
        device.put(name, b"")
    with pytest.raises(OSError, match="AccessDenied"):
        device.remove_many("ab")
    assert device.list("") == ["a", "b"]


def test_a_large_upload_that_is_refused_gives_the_servers_words(seaweed, bucket, monkeypatch):
    act_as(monkeypatch, "reader")
    with pytest.raises(OSError, match="AccessDenied"):
        sw.url_device(urls(seaweed, bucket)[0]).put("x", noise(30 * MB))


def test_puts_that_are_pending_at_exit_are_flushed(seaweed, bucket):
    sw.Store.create("store", urls(seaweed, bucket, 1)).close()
    script = "import shardwell as sw; store = sw.Store.open('store'); print(store.put(b'late'))"
    name = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    with sw.Store.open("store") as store:
        assert store.get(name) == b"late"


def test_a_server_that_stops_in_a_backup(seaweed, relay, bucket):
    def kill_at_a_shard(request, forward):
        answer = forward()
        if request.method == "PUT" and "/arenas/" in request.path:
            seaweed.kill()
        return answer

    with sw.Store.create("store", urls(relay, bucket, timeout=4), "rs:2+1") as store:
        first = store.backup(sample_tree())
    write_tree("more", {"large": noise(3 * MB, 9)})
    relay.intercept = kill_at_a_shard
    try:
        assert bucket in run("backup", "store", "more", status=1).stderr
    finally:
        seaweed.kill()
        seaweed.start()
    relay.intercept = lambda request, forward: forward()
    with sw.Store.open("store") as store:
        assert [snapshot.id for snapshot in store.snapshots()] == [first.id]
        store.backup("more")
        store.gc(grace_seconds=0)
        assert restored(store, first.id) == describe("source")
        assert restored(store) == describe("more")
    run("scrub", "store")


def test_a_backup_outlasts_a_short_outage(relay, bucket):
    failed = Counter()

    def fail_each_request_once(request, forward):
        failed[request.method, request.path] += 1
        if request.method != "PUT" or failed[request.method, request.path] > 1:
            return forward()
        return [None, error_answer(503, "SlowDown"), error_answer(500, "InternalError")][
            len(failed) % 3
        ]

    with sw.Store.create("store", urls(relay, bucket), "rs:2+1") as store:
        relay.intercept = fail_each_request_once
        store.backup(sample_tree())
        assert not store.warnings()
        assert store.status().survives_devices == 1
        assert restored(store) == describe("source")


@pytest.mark.parametrize(
    "answer",
    [None, Answer(404, b"<html>no route</html>"), Answer(403), Answer(502)],
    ids=["hang-up", "a proxy's 404", "403", "502"],
)
def test_a_failure_is_never_taken_for_absence(relay, bucket, answer):
    relay.intercept = lambda request, forward: answer
    calls = [("get", "x", 0, 1), ("size_bytes", "x"), ("list", "f"), ("remove", "x")]

    def fails(call):
        with pytest.raises(OSError):
            getattr(sw.url_device(urls(relay, bucket, timeout=1)[0]), call[0])(*call[1:])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fails, calls))


def test_a_login_page_is_not_an_empty_list(relay, bucket):
    relay.intercept = lambda request, forward: Answer(200, b"<html><body>Log in</body></html>")
    with pytest.raises(OSError, match="not a list"):
        sw.url_device(urls(relay, bucket, timeout=0.5)[0]).list("catalog")


def test_create_is_not_relied_on_where_the_condition_is_ignored(relay, device, seaweed, bucket):
    def overwrite(request, forward):
        if "If-None-Match" in request.headers:
            direct.remove(request.path.partition("/d/")[2])
        return forward()

    direct = sw.url_device(device_url(seaweed.port, f"{bucket}/d"))
    relay.intercept = overwrite
    with pytest.raises(OSError, match="cannot create an object only if absent"):
        device.create("label", b"other")
    assert device.get_start("label", 99) == b"0123456789"


@pytest.mark.parametrize(("name", "wins"), [("new", True), ("label", False)])
def test_create_finds_out_what_became_of_a_lost_answer(relay, device, name, wins):
    lost = threading.Event()

    def lose_one(request, forward):
        answer = forward()
        if request.path.endswith(name) and not lost.is_set():
            return lost.set()
        return answer

    relay.intercept = lose_one
    assert device.create(name, b"mine") is wins
    assert lost.is_set()


def test_a_long_transfer_is_not_a_time_out(relay, bucket, device):
    def slow_line(request, forward):
        time.sleep(2.5 if request.method == "PUT" else 0)
        return forward()

    relay.intercept = slow_line
    sw.url_device(device_url(relay.port, f"{bucket}/d", timeout=2)).put("x", noise(MB))
    assert [request.method for request in relay.requests].count("PUT") == 1


def test_requests_follow_the_arenas_and_not_the_files(relay, bucket):
    counts = []
    for files in (2, 2000):
        source = write_tree(f"{files}", {f"{i % 20}/{i}": noise(500, i) for i in range(files)})
        sw.Store.create(f"store{files}", urls(relay, f"{bucket}/{files}"), "rs:2+1").close()
        relay.requests.clear()
        with sw.Store.open(f"store{files}") as store:
            store.backup(source)
        counts.append(len(relay.requests))
    assert counts[0] == counts[1]


def test_gc_counts_as_freed_only_what_leaves_a_bucket_with_versioning(seaweed):
    import s3fs

    client = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{seaweed.port}")
    name = os.urandom(6).hex()
    client.call_s3("create_bucket", Bucket=name)
    setting = {"Status": "Enabled"}
    client.call_s3("put_bucket_versioning", Bucket=name, VersioningConfiguration=setting)

    def billed_bytes():
        versions = client.call_s3("list_object_versions", Bucket=name, Prefix="arenas/")
        return sum(version["Size"] for version in versions["Versions"])

    with sw.Store.create("store", [device_url(seaweed.port, name), "disk"], "mirror:2") as store:
        store.forget(store.backup(write_tree("old", {"large": noise(MB)})).id)
        on_disk = sum(path.stat().st_size for path in Path("disk/arenas").iterdir())
        billed = billed_bytes()
        estimate = store.gc(dry_run=True)
    assert "lifecycle rule" in run("gc", "store", "--dry-run").stdout
    report = run_json("gc", "store")
    assert (billed_bytes(), os.listdir("disk/arenas")) == (billed, [])
    assert report["freed_bytes"] == estimate.freed_bytes == on_disk > MB
    assert report["retained_bytes"] == estimate.retained_bytes == billed


def test_a_bucket_without_versioning_keeps_nothing(device):
    assert device.keeps_removed() is False
