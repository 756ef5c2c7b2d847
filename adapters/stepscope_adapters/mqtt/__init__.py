"""This package lets a run be watched from another machine, through an MQTT broker."""
