"""The gateway passes an outside agent's model calls on, and records each as a step."""
