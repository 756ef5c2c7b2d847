import unittest

from till.basket import Basket


class Checks(unittest.TestCase):
    def setUp(self):
        self.basket = Basket()
        self.basket.add("Paper Moons", 1100, copies=3)

    def test_total(self):
        self.basket.remove("Paper Moons", copies=2)
        self.assertEqual(self.basket.total(), 1100)

    def test_unknown(self):
        with self.assertRaises(KeyError):
            self.basket.remove("Small Weather")

    def test_too_many(self):
        with self.assertRaises(ValueError):
            self.basket.remove("Paper Moons", copies=4)
        self.assertEqual(self.basket.total(), 3300)
