"""A page is laid out in the same way whatever other fonts and font rules a machine has."""

import pytest

from stepscope.errors import BadInput
from stepscope_adapters.chromium import fonts
from stepscope_adapters.chromium.browser import Chromium

FAMILIES = ["serif", "Arial", "Helvetica", "system-ui", "monospace", "Courier New", "Georgia", "DejaVu Serif"]

ALL_MONOSPACED = """<fontconfig><dir>/usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>
<match><edit name="family" mode="assign" binding="strong"><string>DejaVu Sans Mono</string></edit></match>
</fontconfig>"""


async def widths(folder):
    links = (f"<p><a href=# style='font-family: {family}'>Hamburg fonts 123</a>" for family in FAMILIES)
    (folder / "index.html").write_text("<!doctype html>" + "".join(links))
    async with Chromium.launch() as chromium, chromium.open(await chromium.serve(folder)) as tab:
        return [element.box[2] for element in (await tab.observe()).elements]


async def test_the_machines_fonts_are_used_only_on_request_and_the_record_says_so(tmp_path, monkeypatch):
    (tmp_path / "fonts.conf").write_text(ALL_MONOSPACED)
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    # DejaVu Serif comes in one package with the fixed fonts, but is none of them.
    assert await widths(tmp_path) == [124, 136, 136, 155, 133, 163, 124, 124]
    assert Chromium.prepare().endswith(", with the fonts Liberation and DejaVu")

    monkeypatch.setenv("STEPSCOPE_BROWSER_FONTS", "system")
    assert (await widths(tmp_path))[:4] == pytest.approx([164] * 4, abs=6)
    before = Chromium.prepare()
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts/another.ttf").write_text("a font")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert "this machine's" in before and Chromium.prepare() != before


def test_fixed_fonts_that_are_not_installed_are_not_claimed(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_folders", lambda: [tmp_path])
    monkeypatch.delenv("FONTCONFIG_FILE", raising=False)
    assert fonts.description().startswith("this machine's 0 fonts")
    assert "FONTCONFIG_FILE" not in fonts.environment()
    (tmp_path / "DejaVuSans.ttf").touch()
    assert (fonts.missing(), fonts.description()) == (["Liberation"], "the fonts DejaVu")
    monkeypatch.setenv("STEPSCOPE_BROWSER_FONTS", "mine")
    with pytest.raises(BadInput, match="STEPSCOPE_BROWSER_FONTS is mine"):
        fonts.environment()
