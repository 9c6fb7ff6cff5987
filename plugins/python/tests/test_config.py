import re
from dataclasses import dataclass, field
from typing import Literal

import pytest

from pipectl._config import fill
from pipectl._failure import Misuse


@dataclass
class Server:
    host: str
    port: int = 80


@dataclass(frozen=True)
class Config:
    count: int = 3
    share: float = 0.5
    mode: Literal["fast", "safe"] = "safe"
    tags: dict[str, list[str]] = field(default_factory=dict)
    main: Server = field(default_factory=lambda: Server("a"))
    spare: Server | None = None


def test_what_is_not_given_keeps_its_default() -> None:
    config = Config()
    fill(config, b'{"share": 1, "mode": "fast", "tags": {"k": ["v"]}, "main": {"port": 1}, "spare": {"host": "b"}}')
    assert config == Config(3, 1.0, "fast", {"k": ["v"]}, Server("a", 1), Server("b"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ('{"cuont": 1}', 'unknown key "cuont"; it takes count, share, mode, tags, main, spare'),
        ('{"count": "secret"}', "count takes int, not this string"),
        ('{"count": true}', "count takes int, not this flag"),
        ('{"count": 1.5}', "count takes int, not this number"),
        ('{"mode": "secret"}', "mode takes Literal['fast', 'safe'], not this string"),
        ('{"tags": {"k": [1]}}', "tags.k[0] takes str, not this integer; put it in quotes"),
        ('{"spare": {}}', "spare.host is missing"),
    ],
)
def test_an_error_is_named_without_its_value(given: str, message: str) -> None:
    with pytest.raises(Misuse, match=f"^config: {re.escape(message)}$"):
        fill(Config(), given.encode())


def test_a_plugin_without_config_takes_none() -> None:
    fill(None, b"{}")
    with pytest.raises(Misuse, match="it takes none"):
        fill(None, b'{"a": 1}')
