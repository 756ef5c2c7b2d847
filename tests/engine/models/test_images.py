from stepscope.models.images import MarkedScreenshot, text_bytes_and_image_tokens


def test_a_picture_is_estimated_by_its_pixels_and_not_by_its_base64():
    start = b"data:image/jpeg;base64,"
    reference = MarkedScreenshot(b"", 750, 100).reference.encode()
    assert text_bytes_and_image_tokens(start + reference) == (len(start), 100)
    assert text_bytes_and_image_tokens(start + b"/9j/" + b"A" * 90_000 + b'"') == (len(start) + 1, 1500)
    assert text_bytes_and_image_tokens(b"/9j/" + b"A" * 996) == (1000, 0)
