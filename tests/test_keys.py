"""Who may read a detector."""

import pytest
import zmq
from support import cli, free_port, wait_until
from talk import Speaker

from streamdet import StreamdetError, Subscriber
from streamdet.outputs.keys import client_options, make_keys
from streamdet.outputs.publisher import Publisher


def test_the_command_makes_private_keys_and_replaces_none(tmp_path):
    assert cli("keys", tmp_path, "hub").stdout.strip() == str(tmp_path / "clients/hub")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.key*")}
    make_keys(tmp_path, ["phone"])
    with pytest.raises(StreamdetError, match="hub already has keys"):
        make_keys(tmp_path, ["hub"])
    assert all(path.read_bytes() == content for path, content in before.items())
    secrets = [path for path in tmp_path.rglob("*.key*") if b"secret" in path.read_bytes()]
    assert [path.stat().st_mode & 0o777 for path in secrets] == [0o600] * 3


def test_another_address_needs_keys_or_the_word_open(caplog):
    with pytest.raises(StreamdetError, match="other machines could read"):
        Publisher("tcp://*:*")
    Publisher("tcp://*:*", open=True).close()
    assert "is open" in caplog.text


def test_only_allowed_clients_read_or_replay(tmp_path, caplog):
    hub, revoked = make_keys(tmp_path, ["hub", "revoked"])
    port = free_port()
    endpoint = f"tcp://127.0.0.1:{port}"
    with Publisher(f"tcp://*:{port}", keys=tmp_path) as sender:
        listed = tmp_path / "allowed/revoked.key"
        listed.rename(tmp_path / "aside")
        speaker = Speaker(sender.send)
        missed = speaker.event()
        with (
            Subscriber(endpoint, keys={endpoint: hub}) as allowed,
            Subscriber(endpoint, keys=revoked) as stranger,
            Subscriber(endpoint) as keyless,
        ):
            assert speaker.hear(allowed, 1) == [missed]
            wait_until(lambda: speaker.status() and caplog.text.count("did not let us in") == 2)
            assert stranger.receive(0) is keyless.receive(0) is None

            replay = speaker.status()["replay"].replace("0.0.0.0", "127.0.0.1")
            assert is_answered(replay, client_options(hub), wait=30)
            assert not is_answered(replay, client_options(revoked))
            assert not is_answered(replay, {})

            (tmp_path / "aside").rename(listed)
            assert speaker.hear(stranger, 1) == [missed]


def is_answered(replay, options, wait=0.5):
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        for option, value in (options | {zmq.LINGER: 0}).items():
            socket.setsockopt(option, value)
        socket.connect(replay)
        socket.send_json({"after": 0})
        return bool(socket.poll(1000 * wait))


def test_replay_is_sought_on_the_host_that_was_subscribed_to():
    port = free_port()
    with Publisher(f"tcp://127.0.0.2:{port}") as sender:
        speaker = Speaker(sender.send)
        missed = speaker.event()
        # As a wildcard's status says, which from another machine names the wrong one.
        sender._replay.endpoint = sender._replay.endpoint.replace("127.0.0.2", "0.0.0.0")
        with Subscriber(f"tcp://127.0.0.2:{port}") as subscriber:
            assert speaker.hear(subscriber, 1) == [missed]


@pytest.mark.parametrize(
    ("name", "cause"), [("server.key_secret", "no whole key"), ("allowed/hub.key", "no client")]
)
def test_damaged_keys_open_nothing(tmp_path, endpoint, name, cause):
    make_keys(tmp_path, ["hub"])
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(StreamdetError, match=cause):
        Publisher(endpoint, keys=tmp_path)
