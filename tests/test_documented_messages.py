"""The manual's subscribers and example messages, the schema and the types, against each other."""

import json
import re
import subprocess
import sys
import textwrap
import threading
from subprocess import PIPE
from typing import get_args, get_type_hints

import pytest
from support import ROOT, SCHEMA, missing, program, wait_until
from talk import Speaker

from streamdet.outputs.messages import DEFAULT_ENDPOINT
from streamdet.outputs.publisher import Publisher
from streamdet.outputs.typed import AnyMessage


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


@pytest.mark.parametrize("kind", ["pyzmq", "node", "blocking", "asyncio"])
def test_a_documented_subscriber_prints_events(kind, endpoint, spawn):
    command = [sys.executable, "-u", "-c"]
    blocking, awaiting = (code for code in examples("python.md", "python") if "Subscriber" in code)
    code = {
        "pyzmq": examples("messages.md", "python")[0],
        "node": examples("messages.md", "js")[0],
        "blocking": f"import streamdet\n{blocking}",
        "asyncio": "import asyncio, streamdet\nasync def main():\n"
        f"{textwrap.indent(awaiting, '    ')}asyncio.run(main())",
    }[kind]
    if kind == "node":
        command = [program("node"), "-e"]
        if subprocess.run([*command, "require('zeromq')"], capture_output=True).returncode:
            missing("the npm package zeromq is not on NODE_PATH")
    lines = []
    with Publisher(endpoint) as sender:
        speaker = Speaker(sender.send)
        process = spawn(*command, code.replace(DEFAULT_ENDPOINT, endpoint), stdout=PIPE)
        threading.Thread(target=lambda: lines.append(process.stdout.readline())).start()
        wait_until(lambda: speaker.status("Tür") and speaker.event("Tür", "wave") and lines)
    assert "Tür" in lines[0]
    assert "confirmed" in lines[0]


def test_the_schema_takes_the_examples_and_needs_their_fields():
    SCHEMA.check_schema(SCHEMA.schema)
    messages = [json.loads(text) for text in examples("messages.md", "json")]
    assert {m["type"] for m in messages} == {"event", "prediction", "proposal", "status"}
    for message in messages:
        SCHEMA.validate(message)
        for field in message:
            assert not SCHEMA.is_valid(message | {field: [None]})
            without = {key: value for key, value in message.items() if key != field}
            assert SCHEMA.is_valid(without) == (field in ("serial", "last_serial", "replay"))


def test_the_types_have_the_schema_s_fields():
    schema = SCHEMA.schema
    typed = {get_args(h["type"])[0]: set(h) for h in map(get_type_hints, get_args(AnyMessage))}
    assert typed == {
        kind: {*schema["properties"], *schema["$defs"][kind]["properties"]}
        for kind in schema["properties"]["type"]["enum"]
    }
