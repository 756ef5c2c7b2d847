"""A task's `storage_state`, as people save it."""

import pytest

from stepscope.errors import BadInput
from stepscope.kinds.browser import storage_state


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("session=1", "is not JSON"),
        ('[{"name": "a"}]', "must have cookies or origins"),
        ('{"cookies": [{"name": "a", "value": "b"}]}', "needs: name, value, domain"),
        ('{"origins": 3}', "origins must be a list"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, text, cause):
    (path := tmp_path / "login.json").write_text(text)
    with pytest.raises(BadInput, match=f"login.json: .*{cause}"):
        storage_state.read(path)
