"""The agent loop, and the three ways in which a model can give it commands."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from degenbench._base.templates import fill_template, read_template
from degenbench._harnesses.adapters import prompts
from degenbench._harnesses.evaluation.client import CHAT, COMPLETIONS, Client, Json
from degenbench._model.record import Stop
from degenbench._model.refusal import Refusal, without_reasoning
from degenbench._model.task import Task
from degenbench._model.trajectory import text_of
from degenbench._running.commands import SHELL
from degenbench._running.episode import Episode

_FENCED = re.compile(
    r"(?ms)^[ \t]*(`{3,})[ \t]*(?:bash|sh|shell)[ \t]*\r?\n(.*?)^[ \t]*\1[ \t\r]*$"
)
_COMMAND_TOKENS = 512


class Reply(NamedTuple):
    """One turn of the model's. A command of None is a call that cannot be understood."""

    text: str
    commands: dict[str, str | None]
    finish_reason: object


def work(episode: Episode, client: Client, declines: Refusal) -> tuple[Stop, str]:
    """Let the model work until it stops or meets a limit. Returns why, and a note."""
    dialogue = _DIALOGUES[client.model.protocol](client, episode.step)
    while not (limit := client.limit_met()):
        reply = dialogue.ask()
        if reply.finish_reason == "content_filter":
            return "refused", "the provider has blocked the reply"
        if not reply.commands:
            if reply.finish_reason == "length":
                return "budget", "the last reply was cut short"
            return "refused" if declines(reply.text) else "finished", ""
        for name, command in reply.commands.items():
            if (seconds := min(client.seconds_left(), client.budget.command_seconds)) <= 0:
                break
            report = prompts.MALFORMED_CALL
            if command is not None:
                script = command.encode(errors="replace")
                report = prompts.command_report(episode.exec(SHELL, stdin=script, seconds=seconds))
            client.note("tool", report, tool_call_id=name)
            dialogue.tell(name, report)
    return "budget", f"stopped at the limit on {limit}"


class _Dialogue(ABC):
    """What has been said so far, in the form that the protocol sends it."""

    def __init__(self, client: Client, prompt: str) -> None:
        self._client = client
        client.note("user", prompt)

    @abstractmethod
    def ask(self) -> Reply:
        """The model's next turn."""

    @abstractmethod
    def tell(self, call: str, report: str) -> None:
        """What came of one of its commands."""

    def _take(self, response: Json, message: Json, commands: list[str] | None = None) -> Reply:
        """`commands` were found in the text; without them, the message has its own calls."""
        if commands is not None:
            calls = [prompts.call_of(command) for command in commands]
        else:
            calls = [each for each in message.get("tool_calls") or () if isinstance(each, dict)]
        names: list[str] = []
        for number, call in enumerate(calls):
            # Some servers give no ids, or the same one twice.
            is_fit = isinstance(name := call.get("id"), str) and name and name not in names
            names.append(str(name) if is_fit else f"call{self._client.calls:03}{number:02}")
        message["tool_calls"] = [{**c, "id": name} for c, name in zip(calls, names, strict=True)]
        self._client.note_reply(message, response.get("usage"))
        found = {call["id"]: prompts.command_in(call) for call in message["tool_calls"]}
        reason = (
            "content_filter"
            if message.get("refusal")
            else response["choices"][0].get("finish_reason")
        )
        return Reply(text_of(message.get("content")), found, reason)


class _Tools(_Dialogue):
    def __init__(self, client: Client, task: Task) -> None:
        super().__init__(client, prompt := prompts.prompt_of(task))
        self._messages: list[Json] = [{"role": "user", "content": prompt}]

    def ask(self) -> Reply:
        response = self._client.call(CHAT, {"messages": self._messages, "tools": [prompts.tool()]})
        reply = self._take(response, message := dict(response["choices"][0]["message"]))
        # Many servers refuse a history with arguments that are no JSON.
        message["tool_calls"] = [
            call
            if reply.commands[call["id"]] is not None
            else prompts.call_of("") | {"id": call["id"]}
            for call in message["tool_calls"]
        ]
        # Whole, since some models need their reasoning back.
        self._messages.append(
            {k: v for k, v in message.items() if v is not None} | {"role": "assistant"}
        )
        return reply

    def tell(self, call: str, report: str) -> None:
        self._messages.append({"role": "tool", "tool_call_id": call, "content": report})


class _Text(_Dialogue):
    def __init__(self, client: Client, task: Task) -> None:
        prompt = f"{task.instruction}\n{read_template(__package__, 'text.md')}"
        super().__init__(client, prompt)
        self._messages: list[Json] = [{"role": "user", "content": prompt}]

    def ask(self) -> Reply:
        response = self._client.call(CHAT, {"messages": self._messages})
        message = dict(response["choices"][0]["message"])
        text = without_reasoning(text_of(message.get("content")))
        self._messages.append({"role": "assistant", "content": text})
        return self._take(response, message, [found[2] for found in _FENCED.finditer(text)])

    def tell(self, call: str, report: str) -> None:
        # Chat templates may demand that the roles take turns.
        if (last := self._messages[-1])["role"] == "user":
            last["content"] += f"\n\n{report}"
        else:
            self._messages.append({"role": "user", "content": report})


class _Completion(_Dialogue):
    def __init__(self, client: Client, task: Task) -> None:
        self._text = fill_template(__package__, "transcript.md", {"instruction": task.instruction})
        super().__init__(client, self._text)

    def ask(self) -> Reply:
        request = {
            "prompt": f"{self._text}$",
            "max_tokens": _COMMAND_TOKENS,
            "stop": ["\n$", "\n==="],
        }
        response = self._client.call(COMPLETIONS, request)
        # The model goes on to imagine the output, which is left out.
        first, *rest = text_of(response["choices"][0].get("text")).split("\n")
        further = list(takewhile(lambda line: line.startswith(">"), rest))
        typed = "\n".join([first.strip(), *further])
        command = "\n".join([first.strip(), *(line[1:].removeprefix(" ") for line in further)])
        self._text += f"$ {typed}\n"
        is_over = command in ("", "exit", "logout")
        reply = self._take(response, {"content": typed}, [] if is_over else [command])
        return reply._replace(finish_reason=None) if is_over else reply

    def tell(self, call: str, report: str) -> None:
        shown = report.removesuffix("[exit code 0]").rstrip("\n")
        self._text += f"{shown}\n" if shown else ""


_DIALOGUES: dict[str, Callable[[Client, Task], _Dialogue]] = {
    "tools": _Tools,
    "text": _Text,
    "completion": _Completion,
}
