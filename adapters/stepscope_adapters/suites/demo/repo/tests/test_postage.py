import unittest

from till.postage import postage


class PostageTest(unittest.TestCase):
    def test_light(self):
        self.assertEqual(postage(500), 250)

    def test_heavy(self):
        self.assertEqual(postage(2001), 790)
