"""The MQTT door, for fleets of agents on other machines."""
