import unittest

from till.basket import Basket


class BasketTest(unittest.TestCase):
    def setUp(self):
        self.basket = Basket()
        self.basket.add("Paper Moons", 1100, copies=2)

    def test_total(self):
        self.basket.add("Small Weather", 800)
        self.assertEqual(self.basket.total(), 3000)

    def test_no_copies(self):
        with self.assertRaises(ValueError):
            self.basket.add("Small Weather", 800, copies=0)
