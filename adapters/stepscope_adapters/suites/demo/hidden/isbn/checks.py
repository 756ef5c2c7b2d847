import unittest

from till.isbn import is_valid


class Checks(unittest.TestCase):
    def test_separators(self):
        self.assertTrue(is_valid("978-1-234-56789-7"))
        self.assertTrue(is_valid("978 1 234 56789 7"))

    def test_ten_digits(self):
        self.assertTrue(is_valid("1234567881"))
        self.assertFalse(is_valid("1234567882"))

    def test_final_x(self):
        self.assertTrue(is_valid("123456789X"))
        self.assertFalse(is_valid("X234567892"))
