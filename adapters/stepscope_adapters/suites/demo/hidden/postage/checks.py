import unittest

from till.postage import postage


class Checks(unittest.TestCase):
    def test_free(self):
        self.assertEqual(postage(300, spent=3000), 0)
        self.assertEqual(postage(300, spent=2999), 250)

    def test_heavy(self):
        self.assertEqual(postage(2001, spent=9000), 790)

    def test_optional(self):
        self.assertEqual(postage(800), 420)
