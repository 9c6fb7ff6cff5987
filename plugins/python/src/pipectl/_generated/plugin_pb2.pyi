from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ConfigureRequest(_message.Message):
    __slots__ = ("config", "interceptor")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    INTERCEPTOR_FIELD_NUMBER: _ClassVar[int]
    config: bytes
    interceptor: str
    def __init__(self, config: _Optional[bytes] = ..., interceptor: _Optional[str] = ...) -> None: ...

class ConfigureResponse(_message.Message):
    __slots__ = ("handlers", "interceptors", "error")
    HANDLERS_FIELD_NUMBER: _ClassVar[int]
    INTERCEPTORS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    handlers: _containers.RepeatedScalarFieldContainer[str]
    interceptors: _containers.RepeatedScalarFieldContainer[str]
    error: str
    def __init__(self, handlers: _Optional[_Iterable[str]] = ..., interceptors: _Optional[_Iterable[str]] = ..., error: _Optional[str] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("data", "lengths")
    DATA_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    lengths: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, data: _Optional[bytes] = ..., lengths: _Optional[_Iterable[int]] = ...) -> None: ...

class Labels(_message.Message):
    __slots__ = ("names", "indexes")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    INDEXES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    indexes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, names: _Optional[_Iterable[str]] = ..., indexes: _Optional[_Iterable[int]] = ...) -> None: ...

class Records(_message.Message):
    __slots__ = ("keys", "values", "key_formats", "value_formats", "timestamps", "header_counts", "header_names", "header_values")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    KEY_FORMATS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FORMATS_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMPS_FIELD_NUMBER: _ClassVar[int]
    HEADER_COUNTS_FIELD_NUMBER: _ClassVar[int]
    HEADER_NAMES_FIELD_NUMBER: _ClassVar[int]
    HEADER_VALUES_FIELD_NUMBER: _ClassVar[int]
    keys: Column
    values: Column
    key_formats: Labels
    value_formats: Labels
    timestamps: _containers.RepeatedScalarFieldContainer[int]
    header_counts: _containers.RepeatedScalarFieldContainer[int]
    header_names: Column
    header_values: Column
    def __init__(self, keys: _Optional[_Union[Column, _Mapping]] = ..., values: _Optional[_Union[Column, _Mapping]] = ..., key_formats: _Optional[_Union[Labels, _Mapping]] = ..., value_formats: _Optional[_Union[Labels, _Mapping]] = ..., timestamps: _Optional[_Iterable[int]] = ..., header_counts: _Optional[_Iterable[int]] = ..., header_names: _Optional[_Union[Column, _Mapping]] = ..., header_values: _Optional[_Union[Column, _Mapping]] = ...) -> None: ...

class Places(_message.Message):
    __slots__ = ("topics", "partitions", "offsets", "ids", "targets")
    TOPICS_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    topics: Labels
    partitions: _containers.RepeatedScalarFieldContainer[int]
    offsets: _containers.RepeatedScalarFieldContainer[int]
    ids: Column
    targets: Labels
    def __init__(self, topics: _Optional[_Union[Labels, _Mapping]] = ..., partitions: _Optional[_Iterable[int]] = ..., offsets: _Optional[_Iterable[int]] = ..., ids: _Optional[_Union[Column, _Mapping]] = ..., targets: _Optional[_Union[Labels, _Mapping]] = ...) -> None: ...

class HandleRequest(_message.Message):
    __slots__ = ("records", "places", "handlers", "stop_at_failure", "discard_records")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    HANDLERS_FIELD_NUMBER: _ClassVar[int]
    STOP_AT_FAILURE_FIELD_NUMBER: _ClassVar[int]
    DISCARD_RECORDS_FIELD_NUMBER: _ClassVar[int]
    records: Records
    places: Places
    handlers: Labels
    stop_at_failure: bool
    discard_records: bool
    def __init__(self, records: _Optional[_Union[Records, _Mapping]] = ..., places: _Optional[_Union[Places, _Mapping]] = ..., handlers: _Optional[_Union[Labels, _Mapping]] = ..., stop_at_failure: _Optional[bool] = ..., discard_records: _Optional[bool] = ...) -> None: ...

class HandleResponse(_message.Message):
    __slots__ = ("results", "errors", "records")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedScalarFieldContainer[int]
    errors: _containers.RepeatedScalarFieldContainer[str]
    records: Records
    def __init__(self, results: _Optional[_Iterable[int]] = ..., errors: _Optional[_Iterable[str]] = ..., records: _Optional[_Union[Records, _Mapping]] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ("places", "partitions", "offsets", "errors")
    PLACES_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    places: Places
    partitions: _containers.RepeatedScalarFieldContainer[int]
    offsets: _containers.RepeatedScalarFieldContainer[int]
    errors: Labels
    def __init__(self, places: _Optional[_Union[Places, _Mapping]] = ..., partitions: _Optional[_Iterable[int]] = ..., offsets: _Optional[_Iterable[int]] = ..., errors: _Optional[_Union[Labels, _Mapping]] = ...) -> None: ...

class ObserveResponse(_message.Message):
    __slots__ = ("error",)
    ERROR_FIELD_NUMBER: _ClassVar[int]
    error: str
    def __init__(self, error: _Optional[str] = ...) -> None: ...

class CloseRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CloseResponse(_message.Message):
    __slots__ = ("error",)
    ERROR_FIELD_NUMBER: _ClassVar[int]
    error: str
    def __init__(self, error: _Optional[str] = ...) -> None: ...
