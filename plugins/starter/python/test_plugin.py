import unittest

from pipectl import Record
from plugin import upper


class UpperTest(unittest.TestCase):
    def test_upper(self) -> None:
        [record] = upper(Record(value=b"hi"))
        assert record.value == b"HI"
