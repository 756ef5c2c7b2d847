"""Book numbers."""


def is_valid(isbn):
    if len(isbn) != 13 or not isbn.isdecimal():
        return False
    return sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(isbn)) % 10 == 0
