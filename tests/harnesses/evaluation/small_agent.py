"""The least of agent programs: `small_agent.py INSTRUCTION [stream]`. It never retries."""

import json
import os
import subprocess
import sys
from urllib.request import Request, urlopen


def ask(messages):
    body = {"model": "any", "messages": messages, "stream": "stream" in sys.argv[2:]}
    url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    headers = {"Authorization": f"Bearer {key}"}
    with urlopen(Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)) as reply:
        text = reply.read().decode()
    if not body["stream"]:
        return json.loads(text)["choices"][0]["message"].get("tool_calls") or []
    events = [json.loads(each[6:]) for each in text.split("\n\n") if each.startswith("data: {")]
    deltas = [choice["delta"] for event in events for choice in event["choices"]]
    pieces = [piece for delta in deltas for piece in delta.get("tool_calls", ())]
    arguments = "".join(piece["function"]["arguments"] for piece in pieces)
    return [{"id": pieces[0]["id"], "function": {"arguments": arguments}}] if pieces else []


messages = [{"role": "user", "content": sys.argv[1]}]
while calls := ask(messages):
    command = json.loads(calls[0]["function"]["arguments"])["command"]
    printed = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    messages.append({"role": "assistant", "tool_calls": calls})
    messages.append({"role": "tool", "tool_call_id": calls[0]["id"], "content": printed})
