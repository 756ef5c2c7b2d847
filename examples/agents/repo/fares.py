def fare(age):
    """The price of one crossing, in cents."""
    return 800
