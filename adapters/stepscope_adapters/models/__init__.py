"""This package calls the model APIs, with their retries, rate limits and prices."""
