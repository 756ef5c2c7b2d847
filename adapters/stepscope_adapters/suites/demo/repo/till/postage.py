"""What it costs to send a parcel."""

BANDS = [(500, 250), (2000, 420)]  # up to so many grams, so many pence
HEAVY = 790


def postage(grams):
    for limit, pence in BANDS:
        if grams <= limit:
            return pence
    return HEAVY
