import unittest

from till.isbn import is_valid


class IsbnTest(unittest.TestCase):
    def test_valid(self):
        self.assertTrue(is_valid("9781234567897"))

    def test_wrong_check_digit(self):
        self.assertFalse(is_valid("9781234567890"))
