import unittest

from till.basket import Basket


def basket(pence):
    filled = Basket()
    filled.add("Paper Moons", pence)
    return filled


class Checks(unittest.TestCase):
    def test_percent(self):
        self.assertEqual(basket(2000).total(discount=25), 1500)

    def test_rounding(self):
        self.assertEqual(basket(999).total(discount=10), 899)
        self.assertEqual(basket(995).total(discount=15), 845)

    def test_range(self):
        self.assertEqual(basket(2000).total(discount=100), 0)
        for discount in (-1, 101):
            with self.assertRaises(ValueError):
                basket(2000).total(discount=discount)
