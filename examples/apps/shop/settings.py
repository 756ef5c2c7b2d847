"""Django's admin for a small catalog, with its data in $STATE."""

import os
from pathlib import Path

MEDIA_ROOT = Path(os.environ["STATE"])
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": MEDIA_ROOT / "shop.db"}}
DEBUG = True  # Django then serves the admin's own scripts and styles.
SECRET_KEY = "only for this example"
ROOT_URLCONF = "catalog.admin"
STATIC_URL = "/static/"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
# The usual hasher takes a second of CPU for each login.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTALLED_APPS = [
    *(
        f"django.contrib.{app}"
        for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ),
    "catalog",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
