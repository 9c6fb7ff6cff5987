import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import pytest
from grpc_health.v1 import health_pb2
from wire import request

from pipectl._generated import plugin_pb2 as pb

PLUGIN = [sys.executable, str(Path(__file__).with_name("sample_plugin.py"))]
TIMEOUT_SECONDS = 60


@pytest.fixture
def env() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as directory:  # pytest's own directories are too long for a socket
        yield {"PIPECTL_PLUGIN": "1", "PLUGIN_UNIX_SOCKET_DIR": directory}


def test_a_person_is_told_what_the_program_is() -> None:
    ended = subprocess.run(PLUGIN, env={}, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "is a plugin of pipectl" in ended.stderr


def test_it_shakes_hands_and_serves_through_signals(env: dict[str, str]) -> None:
    with subprocess.Popen(PLUGIN, env=env, stdout=subprocess.PIPE, text=True) as plugin:
        try:
            assert plugin.stdout
            *versions, network, path, protocol = plugin.stdout.readline().split("|")
            assert (versions, network, protocol) == (["1", "1"], "unix", "grpc\n")
            plugin.send_signal(signal.SIGTERM)
            plugin.send_signal(signal.SIGINT)
            with grpc.insecure_channel("unix:" + path) as channel:

                def call(method: str, message: bytes, timeout: float | None = None) -> bytes:
                    send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
                    return send(message, timeout)

                check = health_pb2.HealthCheckRequest(service="plugin").SerializeToString()
                health = health_pb2.HealthCheckResponse.FromString(call("/grpc.health.v1.Health/Check", check))
                assert health.status == health.SERVING

                handle = "/pipectl.plugin.v1.Plugin/Handle"
                assert pb.HandleResponse.FromString(
                    call(handle, request("obey", b"a").SerializeToString())
                ).results == [1]
                # Together these take longer than the deadline, so the response comes early.
                slow = request("obey", *[b"slow"] * 1000).SerializeToString()
                assert 0 < len(pb.HandleResponse.FromString(call(handle, slow, timeout=4)).results) < 1000
        finally:
            plugin.kill()


def test_it_ends_when_its_host_is_killed(env: dict[str, str]) -> None:
    host = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *PLUGIN]
    with subprocess.Popen(host, env=env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        assert process.stdout.readline().endswith(b"|grpc\n")
        process.kill()
        # The pipe closes only when the plugin, which shares it, has gone.
        assert process.communicate(timeout=TIMEOUT_SECONDS)[0] == b""
