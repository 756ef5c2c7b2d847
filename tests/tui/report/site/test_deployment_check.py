import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stepscope.data import sha256
from stepscope_adapters.chromium.artifacts.security_policy import HEADERS
from stepscope_tui.report.site.artifact_wrapper import unwrap_artifact, wrap_artifact
from stepscope_tui.report.site.deployment_check import verify

PAGE = '<p title="&amp;">\r\n\0é</p></iframe><script>1</script>'.encode()
POLICY = HEADERS["Content-Security-Policy"]


def problems(body, policy):
    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            for name, value in {
                **HEADERS,
                "Content-Type": "text/html",
                "Content-Security-Policy": policy,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        return verify(f"http://127.0.0.1:{server.server_port}/{sha256(PAGE)}.html")


def test_a_wrapper_holds_the_exact_bytes_as_text():
    assert b"<script" not in wrap_artifact(PAGE)
    assert unwrap_artifact(wrap_artifact(PAGE)) == PAGE
    assert problems(wrap_artifact(PAGE), POLICY) == problems(PAGE, f"default-src *, {POLICY}") == []


@pytest.mark.parametrize(
    ("body", "policy", "said"),
    [
        (PAGE + b" ", POLICY, "does not match its hash"),
        (wrap_artifact(PAGE) + b"<script>added()</script>", POLICY, "does not match its hash"),
        (PAGE, f"{POLICY} allow-same-origin", "lacks exactly sandbox allow-scripts"),
        (PAGE, f"connect-src *; {POLICY}", "lacks connect-src 'none'"),
        (PAGE, POLICY.replace("img-src", "img-src https:"), "opens img-src to https:"),
        (PAGE, POLICY.replace("form-action 'none'; ", ""), "lacks form-action"),
    ],
    ids=["changed", "added to", "sandbox", "connect", "images", "forms"],
)
def test_a_host_that_changes_bytes_or_policy_is_found_out(body, policy, said):
    (problem,) = problems(body, policy)
    assert said in problem
