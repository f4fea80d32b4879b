import json
import threading
import traceback

import pytest
from chat_server import completion, failure, serving

from verbgym.agents.llm.chat_model import Reply, RequestError
from verbgym.agents.llm.settings import LlmSettings
from verbgym.envs.errors import InputError

pytest.importorskip("openai")

from verbgym.agents.llm import endpoint

KEY = "sk-a-made-up-key"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def short_pauses_and_a_key(monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(endpoint, "_RATE_LIMITED_SECONDS_PER_RETRY", 0.1)
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\r\n")


def ask(url, deterministic=False, **settings):
    model = endpoint.Endpoint(LlmSettings(model="m", endpoint=url, **settings))
    model.send(0, HELLO, deterministic)
    return model.receive()[1]


def test_a_request_holds_only_what_was_set():
    with serving(lambda *_: "look") as server:
        assert ask(server.url + "/chat/completions/") == Reply("look", 7, 2)
        ask(server.url, temperature=0.5, max_tokens=9, extra_body='{"seed": 1}')
        ask(server.url, deterministic=True, temperature=0.5)
    plain = {"model": "m", "messages": HELLO}
    more = {"temperature": 0.5, "max_tokens": 9, "seed": 1}
    assert server.requests == [plain, plain | more, plain | {"temperature": 0}]
    assert server.authorizations == {f"Bearer {KEY}"}


def test_a_local_server_needs_no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with serving(lambda *_: "look") as server:
        assert ask(server.url).text == "look"


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (completion(None), Reply("", 7, 2)),
        (completion([{"type": "text", "text": "look"}]), Reply("look", 7, 2)),
        (completion("look", usage=None), Reply("look", None, None)),
        (completion("look \ud83d", "length"), Reply("look \ud83d", 7, 2, is_cut=True)),
        (completion(f"Your key is {KEY}."), Reply("Your key is [key].", 7, 2)),
    ],
)
def test_the_forms_of_a_completion(answer, reply):
    with serving(lambda *_: answer) as server:
        assert ask(server.url) == reply


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(429), "rate limit"),
        (failure(429, Retry_After="0.01"), "rate limit"),
        (failure(500), "HTTP 500: Sorry"),
        ((502, b"<html>Bad gateway</html>", {}), "HTTP 502: <html>Bad gateway"),
        ((200, b"<html>Log in</html>", {}), "no chat completion"),
        (failure(200, "Overloaded"), "no chat completion.*Overloaded"),
        ((200, {"choices": []}, {}), "no chat completion"),
        (completion("eat carrot", "error"), "no chat completion"),
        (None, "cannot be reached"),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(fault, cause):
    with serving(lambda _, number: "look" if number == 3 else fault) as server:
        assert ask(server.url, retries=2).text == "look"
        with pytest.raises(RequestError, match=cause):
            ask(server.url, retries=1)


def test_a_request_that_times_out_is_sent_again():
    release = threading.Event()
    with serving(lambda _, number: "look" if number == 2 else release.wait(60) and "late") as server:
        assert ask(server.url, timeout=0.3).text == "look"
        with pytest.raises(RequestError, match=r"timed out after 0\.05 s"):
            ask(server.url, timeout=0.05, retries=0)
        release.set()


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(monkeypatch):
    pauses = []
    with serving(lambda _, number: failure(429, Retry_After="30") if number < 10 else "look") as server:
        model = endpoint.Endpoint(LlmSettings(model="m", endpoint=server.url, retries=5))
        monkeypatch.setattr(endpoint, "_RATE_LIMITED_SECONDS_PER_RETRY", 10)
        monkeypatch.setattr(model._cancelled, "wait", pauses.append)
        model.send(0, HELLO)
        assert model.receive()[1].text == "look"
    assert pauses == [30] * 9


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(401, f"Incorrect key: {KEY}"), r"refused the API key \(it was read from OPENAI_API_KEY\)"),
        (failure(403), "denied access"),
        (failure(404), "has no model 'm'"),
        (failure(400, "The context is too long.\x1b[2J"), r"context is too long\.\\x1b"),
        (failure(429, "Pay first.", "insufficient_quota"), "Pay first"),
        (failure(429, Retry_After="86400"), "quota"),
    ],
)
def test_a_fault_that_will_not_pass_stops_at_once(fault, cause):
    with serving(lambda *_: fault) as server, pytest.raises(RequestError, match=cause) as caught:
        ask(server.url)
    assert len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_has_gone_is_given_up_soon():
    with serving(lambda *_: "look") as server:
        pass
    with pytest.raises(RequestError, match=r"cannot be reached.*after 3 tries"):
        ask(server.url)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000",
        "ftp://host",
        "http://",
        "http://host:x",
        "http://me:secret@host",
        "http://host?key=secret",
    ],
)
def test_a_bad_url_is_refused_unquoted(url):
    with pytest.raises(InputError, match="is a URL") as caught:
        endpoint.check_url(url)
    assert "secret" not in str(caught.value)


def test_the_usual_key_crosses_a_network_only_encrypted(monkeypatch):
    for url in ("https://server.invalid/v1", "http://localhost/v1", "http://[::1]/v1"):
        assert endpoint.find_key(url, None)[0] == KEY
    assert endpoint.find_key("http://server.invalid/v1", None)[0] == ""
    assert endpoint.find_key("http://server.invalid/v1", "OPENAI_API_KEY")[0] == KEY
    with pytest.raises(InputError, match="environment variable that is set") as caught:
        endpoint.find_key("http://localhost/v1", KEY)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("extra", ["[1]", "{", json.dumps({"stream": True})])
def test_a_bad_extra_body_is_refused(extra):
    with serving(lambda *_: "look") as server, pytest.raises(InputError, match="extra_body"):
        ask(server.url, extra_body=extra)
