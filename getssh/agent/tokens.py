"""How much of a model's window things take."""

import json
import re
from collections.abc import Iterable, Sequence

from getssh.agent.history import History
from providers.blocks import Image, Message, Reply, ServerTool, Text, ToolCall, ToolResult
from sessions.records import Conversation, Prompt
from tools.output.clipping import size

# Prose runs at about 4 bytes a token; logs, tables and hashes at 2 to 3. Guessing low costs a failed request.
BYTES_PER_TOKEN = 2.5
MOST_CHARACTERS_PER_TOKEN = 8
"""A count that implies more is not of the whole request: the server left out its cache, or cut the request short."""
IMAGE_TOKENS = 1600
BLOCK_TOKENS = 8


def tokens_in(text: str) -> int:
    return round(size(text) / BYTES_PER_TOKEN)


def bytes_for(tokens: float) -> int:
    return max(0, int(tokens * BYTES_PER_TOKEN))


def tokens_of(messages: Iterable[Message]) -> int:
    total = 0
    for block in (block for message in messages for block in message.blocks):
        if isinstance(block, Image):
            total += IMAGE_TOKENS
        elif isinstance(block, ServerTool):
            total += tokens_in(json.dumps(block.native))
        else:
            total += BLOCK_TOKENS + tokens_in(block.arguments if isinstance(block, ToolCall) else block.text)
    return total


def prompt_tokens(prompt: Prompt) -> int:
    return tokens_in(prompt.text + prompt.piped + prompt.briefing) + IMAGE_TOKENS * len(prompt.images)


def fixed_tokens(conversation: Conversation) -> int:
    """The system prompt and the tools, which are prose."""
    tools = json.dumps([(tool.name, tool.description, tool.parameters) for tool in conversation.tools])
    return round(size(conversation.system + tools) / 3.5)


def context_used(history: History) -> int:
    """The vendor's own count up to the last reply where it gave a credible one, and an estimate for the rest."""
    if history.conversation is None:
        return 0
    last = history.settled[-1] if history.settled else None
    if isinstance(last, Reply) and last.usage.input:
        counted = last.usage.input + (last.usage.output or tokens_of([last]))
        if counted * MOST_CHARACTERS_PER_TOKEN >= history.settled_characters:
            return counted + tokens_of([history.pending()])
    return fixed_tokens(history.conversation) + tokens_of(history.messages())


def seems_cut(messages: Sequence[Message], counted: int) -> bool:
    """Whether a server's count of a request is too low for it to have read it all. A word takes a token at least."""
    before, new = 0, messages
    # Between two tool rounds nothing may be dropped, not even thinking, so the count must grow by the results.
    if len(messages) > 1 and isinstance(last := messages[-2], Reply):
        has_searched = any(isinstance(block, ServerTool) for block in last.blocks)
        if all(isinstance(block, ToolResult) for block in messages[-1].blocks) and not has_searched:
            before, new = last.usage.input or 0, messages[-1:]
    texts = (block.text for message in new for block in message.blocks if isinstance(block, Text | ToolResult))
    return counted < before + sum(len(re.findall(r"\w+", text)) for text in texts) // 2
