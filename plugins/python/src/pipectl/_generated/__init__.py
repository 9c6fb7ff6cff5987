"""What protoc makes of the protocol."""
