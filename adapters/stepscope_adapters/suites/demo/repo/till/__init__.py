"""The sums behind a small bookshop's counter."""
