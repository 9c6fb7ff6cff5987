from unittest.mock import Mock

from wire import places

from pipectl import Interceptor, Outcome, Place, Plugin
from pipectl._generated import plugin_pb2 as pb
from pipectl._service import Service


def configure(plugin: Plugin) -> tuple[Service, pb.ConfigureResponse]:
    service = Service(plugin)
    return service, service.configure(pb.ConfigureRequest(config=b"{}", interceptor="watch"), Mock())


def watched(calls: Mock) -> Plugin:
    return Plugin(start=calls.start, stop=calls.stop, interceptors={"watch": calls})


def test_an_interceptor_is_told_every_outcome_though_one_fails() -> None:
    calls = Mock(**{"outcome.side_effect": [ValueError("first"), None]})
    service, response = configure(watched(calls))
    assert response == pb.ConfigureResponse(interceptors=["watch"])

    errors = pb.Labels(names=["", "aborted"], indexes=[0, 1])
    request = pb.ObserveRequest(places=places(2), partitions=[0, -1], offsets=[7, -1], errors=errors)
    assert service.observe(request, Mock()).error.endswith("first")
    assert service.close(pb.CloseRequest(), Mock()).error == ""

    assert [call[0] for call in calls.method_calls] == ["start", "configure", "outcome", "outcome", "close", "stop"]
    assert [call.args[0] for call in calls.outcome.call_args_list] == [
        Outcome(record=Place(topic="t", partition=2, offset=0, id="id0"), partition=0, offset=7),
        Outcome(record=Place(topic="t", partition=2, offset=1, id="id1"), error="aborted"),
    ]


def test_a_plugin_that_started_is_stopped_if_its_interceptor_fails() -> None:
    calls = Mock(**{"configure.side_effect": ValueError("no")})
    _, response = configure(watched(calls))
    assert response.error.endswith("no")
    assert [call[0] for call in calls.method_calls] == ["start", "configure", "stop"]


def test_names_are_unique() -> None:
    _, response = configure(Plugin(handlers={"a": Mock()}, interceptors={"a": Interceptor()}))
    assert response.error == 'the plugin has two handlers or interceptors named "a"'
