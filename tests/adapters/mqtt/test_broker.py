import pytest

from stepscope.errors import BadInput
from stepscope.runs.engine_options import EngineOptions
from stepscope_adapters.mqtt.broker import Broker


def test_a_url_gives_the_place_and_the_login_and_is_shown_without_the_password():
    url = "mqtt://ada%40lab:s3cret%2F@[::1]:7/lab/gpu1/?max_bytes=5000"
    broker = Broker.at(url, "from the environment")
    assert (broker.host, broker.port, broker.user, broker.password) == ("::1", 7, "ada@lab", "s3cret/")
    assert (broker.topic("a"), broker.max_bytes, broker.tls) == ("lab/gpu1/a", 5000, None)
    assert broker.url == "mqtt://ada%40lab@[::1]:7/lab/gpu1/?max_bytes=5000"
    assert "s3cret" not in repr(broker) + repr(EngineOptions(mqtt=url, mqtt_password="s3cret"))
    assert [Broker.at(f"{scheme}://host").port for scheme in ("mqtt", "mqtts")] == [1883, 8883]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("", "takes mqtt://HOST:PORT"),
        ("host:1", "takes mqtt://HOST:PORT"),
        ("http://ada:s3cret@host", "takes mqtt://HOST:PORT"),
        ("mqtt://ada:s3cret@host:70000", "takes mqtt://HOST:PORT"),
        ("mqtt://a..b", "takes mqtt://HOST:PORT"),
        ("mqtt://ada:12/s3cret@host", "%2F"),
        ("mqtt://ada:[s3cret@host", "%5B"),
        ("mqtt://:s3cret@host", "needs a user"),
        ("mqtt://host/a/+", "topic prefix"),
        ("mqtt://host?password=s3cret", "ca, cert, key and max_bytes"),
        ("mqtt://host?max_bytes=10", "4096 to 262144"),
        ("mqtt://host?ca=ca.pem", "need mqtts://"),
        ("mqtts://ada:s3cret@host?ca=missing.pem", "missing.pem"),
        ("mqtts://host?key=key.pem", "needs cert"),
    ],
)
def test_a_faulty_url_is_refused_without_being_repeated(url, words):
    with pytest.raises(BadInput, match=words) as refusal:
        Broker.at(url)
    assert "s3cret" not in str(refusal.value)
