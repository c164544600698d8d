"""The Inspect model `scripted/any`: `mockllm` with token counts, so that it needs no tokenizer."""

from inspect_ai.model import ModelOutput, ModelUsage, modelapi
from inspect_ai.model._providers.mockllm import MockLLM


def _answer(messages, tools, tool_choice, config):
    output = ModelOutput.from_content("scripted", "Done.")
    if len(messages) == 1:
        command = 'touch "$DEGENBENCH_OUTPUT/junk"'
        output = ModelOutput.for_tool_call("scripted", "bash", {"command": command})
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


@modelapi("scripted")
class Scripted(MockLLM):
    def __init__(self, model_name, **options):
        super().__init__(model_name, custom_outputs=_answer, **options)
