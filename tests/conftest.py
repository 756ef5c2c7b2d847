import pytest

from support.project import Project
from support.shop import Shop


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop
