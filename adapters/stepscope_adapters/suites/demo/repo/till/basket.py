"""What a customer is about to buy."""


class Basket:
    def __init__(self):
        self.prices = {}
        self.copies = {}

    def add(self, title, pence, copies=1):
        if copies < 1:
            raise ValueError("copies must be at least 1")
        self.prices[title] = pence
        self.copies[title] = self.copies.get(title, 0) + copies

    def total(self):
        return sum(self.prices[title] * copies for title, copies in self.copies.items())
