"""MQTT: topics, messages and transfer, for both ends."""
