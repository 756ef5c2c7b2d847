"""This module stores an artifact as escaped text inside a page of ours, which plays it in a sandboxed frame.

A host that sets no headers therefore has no file that would run a model's code unconfined.
"""

from stepscope_adapters.chromium.artifacts import security_policy
from stepscope_tui.report.site.markup import Outline, templates

_WRAPPER = templates().get_template("artifact_wrapper.html")


def wrap_artifact(artifact: bytes) -> bytes:
    return _WRAPPER.render(policy=security_policy, artifact=artifact.decode()).encode()


def unwrap_artifact(page: bytes) -> bytes | None:
    """Return the artifact's exact bytes, or None unless `page` is just what `wrap_artifact` makes of them."""
    frames = Outline(page).frames
    artifact = frames[0].get("srcdoc", "").encode() if frames else b""
    return artifact if wrap_artifact(artifact) == page else None
