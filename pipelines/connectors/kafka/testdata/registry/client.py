"""Writes an order to a topic, or prints the one that is there, with Confluent's own serializers.

Usage: client.py write|read avro|protobuf|json_schema REGISTRY BROKERS TOPIC
"""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

HERE = Path(__file__).parent
ID = 2**53 + 1
AT = datetime(2024, 2, 29, 12, 0, 0, 1, UTC)


@dataclass
class Part:
    """A key or a value, and its way to bytes and back."""

    sample: object
    write: Callable[..., Any]
    read: Callable[..., Any]


def avro(library: Any, registry: SchemaRegistryClient) -> tuple[Part, Part]:
    registry.register_schema("user", Schema((HERE / "user.avsc").read_text(), "AVRO"))
    schema = Schema((HERE / "order.avsc").read_text(), "AVRO", [SchemaReference("shop.User", "user", 1)])
    order = {
        "id": ID,
        "user": {"name": "Zoë", "email": None},
        "status": "NEW",
        "price": Decimal("0.33"),
        "at": AT,
        "day": date(1969, 12, 31),
        "photo": b"\x00\xff",
        "counts": {"a": 1, "b": None},
    }
    return (
        Part("k", library.AvroSerializer(registry, '"string"'), library.AvroDeserializer(registry)),
        Part(order, library.AvroSerializer(registry, schema), library.AvroDeserializer(registry)),
    )


def protobuf(library: Any, registry: SchemaRegistryClient) -> tuple[Part, Part]:
    classes = compile_orders()
    order = classes["shop.Order"](id=ID, user={"name": "Zoë"}, at=AT, photo=b"\x00\xff", counts={"a": 1})
    order.price.value, order.price.precision, order.price.scale = bytes([33]), 2, 2

    def part(sample: Any) -> Part:
        # Without the registry, since the fake one cannot turn a schema's text into a descriptor.
        read = library.ProtobufDeserializer(type(sample))
        return Part(
            sample,
            library.ProtobufSerializer(type(sample), registry),
            lambda *args: text_format.MessageToString(read(*args), as_one_line=True, as_utf8=True),
        )

    return part(classes["shop.Key"](id=7)), part(order)


def compile_orders() -> dict[str, Any]:
    """Compiles order.proto against the files that the client has built in."""
    pool = descriptor_pool.Default()
    built_in = descriptor_pb2.FileDescriptorSet()
    for module in "confluent_kafka.schema_registry.confluent.type.decimal_pb2", "google.protobuf.timestamp_pb2":
        import_module(module).DESCRIPTOR.CopyToProto(built_in.file.add())
    with tempfile.TemporaryDirectory() as folder:
        known, compiled = Path(folder, "known"), Path(folder, "compiled")
        known.write_bytes(built_in.SerializeToString())
        flags = [f"-I{HERE}", f"--descriptor_set_in={known}", f"--descriptor_set_out={compiled}"]
        if import_module("grpc_tools.protoc").main(["protoc", *flags, "shop/user.proto", "order.proto"]):
            sys.exit("protoc failed")
        for file in descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file:
            pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClassesForFiles(["order.proto"], pool)


def json_schema(library: Any, registry: SchemaRegistryClient) -> tuple[Part, Part]:
    def part(sample: object, schema: str) -> Part:
        read = library.JSONDeserializer(None, schema_registry_client=registry)
        return Part(sample, library.JSONSerializer(schema, registry), read)

    order = {"id": ID, "status": "NEW", "user": {"name": "Zoë"}}
    return part("k", '{"title": "Key", "type": "string"}'), part(order, (HERE / "order.json").read_text())


def main(action: str, format_name: str, url: str, brokers: str, topic: str) -> None:
    parts = {"avro": avro, "protobuf": protobuf, "json_schema": json_schema}[format_name]
    library = import_module("confluent_kafka.schema_registry." + format_name)
    key, value = parts(library, SchemaRegistryClient({"url": url}))
    of_key, of_value = SerializationContext(topic, MessageField.KEY), SerializationContext(topic, MessageField.VALUE)
    if action == "write":
        producer = Producer({"bootstrap.servers": brokers})
        producer.produce(topic, key=key.write(key.sample, of_key), value=value.write(value.sample, of_value))
        sys.exit(producer.flush(60))
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": topic, "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0)])
    message = consumer.poll(60)
    if message is None or message.error():
        sys.exit("no record came")
    read = [key.read(message.key(), of_key), value.read(message.value(), of_value)]
    print(json.dumps(read, default=repr, separators=(",", ":"), ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
