"""The C++ tests that need an S3 server. They build from headers alone, without the store."""

import os
import shutil
from pathlib import Path

import pytest
from programs import ROOT, S3_LIBRARIES, WARNINGS, compile_object, run

from support.s3_server import device_url

pytestmark = pytest.mark.full


def test_the_s3_device_conforms_under_sanitizers(seaweed, bucket, tmp_path):
    source = Path(shutil.copy(ROOT / "tests/s3/on_server.cpp", tmp_path))
    compiler, checks = os.environ.get("CXX", "c++"), "-fsanitize=address,undefined"
    flags = [*WARNINGS, f"-I{ROOT}/tests", checks, "-fno-sanitize-recover=all"]
    libraries = ["-lgmock_main", "-lgmock", "-lgtest", *S3_LIBRARIES]
    program = tmp_path / "tests"
    run(compiler, checks, compile_object(compiler, source, *flags), *libraries, "-o", program)
    output = run(program, env={"SHARDWELL_TEST_S3": device_url(seaweed.port, f"{bucket}/a b+é")})
    assert "Devices/AnyDevice" in output
