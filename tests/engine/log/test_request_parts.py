from stepscope.log.request_parts import RequestParts, difference


def differs(then, now):
    return difference(*(RequestParts().add({"messages": [{"content": each}]})[1] for each in (then, now)))


def test_a_random_id_does_not_hide_a_real_change():
    found = differs("Tab 8E42\nShop\n[3] Add to basket", "Tab 1F2D\nShop\n[3] Sold out")
    assert found == "message 1 of the request has '[3] Sold out', and had '[3] Add to basket'; 2 lines differ"


def test_lines_that_are_missing_or_in_another_order_differ():
    assert differs("a.py\nb.py", "a.py") == "message 1 of the request has nothing, and had 'b.py'"
    assert "has 'b.py', and had 'a.py'" in differs("a.py\nb.py", "b.py\na.py")


def test_images_and_cache_marks_are_not_compared():
    def shown(image, **mark):
        return [{"image_url": {"url": f"data:image/png;base64,{image}"}, **mark}]

    assert differs(shown("AAAA", cache_control={"type": "ephemeral"}), shown("BBBB")) is None
