"""The offline provider's own sentences in English and Chinese, and how text from elsewhere goes into Markdown."""

import re

_SENTENCES = {
    "abilities": (
        "I have no model yet, only fixed rules. Describe a symptom, and I survey your hosts for its cause. Try:\n\n"
        "- why is this machine slow?\n- checkout returns 502 on web1\n- show the nginx logs of the last hour\n"
        "- what is listening on port 443?\n- list my hosts",
        "我还没有接入模型，只按固定规则工作。描述一个现象，我就检查主机并找出原因。例如：\n\n"
        "- 这台机器为什么这么慢？\n- web1 上下单返回 502\n"
        "- 看看最近 1 小时 nginx 的日志\n- 谁在监听 443 端口？\n- 列出主机",
    ),
    "add a model": (
        "To add a model, type `/setup` in the app.",
        "要添加模型，请在应用中输入 `/setup`。",
    ),
    "no model": ("From fixed rules, with no model.", "以上来自固定规则，没有使用模型。"),
    "piped": ("They cannot read piped input, so it played no part.", "固定规则不读取管道输入。"),
    "change": (
        "Changes need a model, and I have none. You can run it yourself, under the same rules and on the record: "
        "type {} in the app, or run {}. If something is wrong, describe it and I will look for the cause first.",
        "变更需要模型，而我还没有。你可以自己执行，规则和记录照常生效："
        "在应用里输入 {}，或运行 {}。如果是出了故障，请描述现象，我先找原因。",
    ),
    "unknown": (
        "I know no host called {} in this session, so I ran nothing.",
        "本会话没有名为 {} 的主机，所以没有执行任何操作。",
    ),
    "none left": ("That leaves no host, so I ran nothing.", "这样就没有剩下的主机了，所以没有执行任何操作。"),
    "hosts": (
        "This session can reach {}. Choose others with `/hosts NAME` or `-H NAME`.",
        "本会话可以访问 {}。用 `/hosts NAME` 或 `-H NAME` 选择其他主机。",
    ),
    "here": (
        "`local` (this machine, since you named no host that I know)",
        "`local`（本机，因为你没有指定我认识的主机）",
    ),
    "survey": ("I will survey {} for the cause. This only reads.", "我将检查 {} 以查找原因，只读不改。"),
    "survey why": ("Look for the cause", "查找原因"),
    "widen": ("The cause may lie on another host, so I will survey {}.", "原因可能在其他主机上，我将检查 {}。"),
    "read": ("I will read that on {}.", "我将在 {} 上读取。"),
    "logs why": ("See the log as patterns", "按模式查看日志"),
    "cause": ("**Likeliest cause**, on {}{}: {}", "**最可能的原因**，在 {} 上{}：{}"),
    "inferred": (" (inferred)", "（推断）"),
    "evidence": ("**Evidence for the likeliest cause**", "**最可能原因的证据**"),
    "see": ("To see it again: {}", "再次查看：{}"),
    "next": ("**Next:** {}", "**下一步：** {}"),
    "also": ("**Also found**", "**其他发现**"),
    "worth a look": ("**Worth a look**", "**值得留意**"),
    "changes": ("**Latest changes**", "**最近的变更**"),
    "unchecked": ("**Not checked**", "**未能检查**"),
    "sudo": ('To read what needs root, say "again with sudo".', "要读取需要 root 的内容，请说“用 sudo 再查一次”。"),
    "offer sudo": (
        "Some things need root, so I propose the same survey with sudo. Deny it to keep this answer.",
        "有些内容需要 root 权限，因此我建议用 sudo 再检查一次。拒绝即可保留当前的结论。",
    ),
    "second failed": ("The second survey gave nothing: {}", "第二次检查没有结果：{}"),
    "more": ("and {} more, in the step above", "另有 {} 项，见上面的步骤"),
    "not done": ("**I have no answer**: {}", "**没有得到结果**：{}"),
    "allow": ("Approve it, or pass `--allow reads`.", "请批准该步骤，或加上 `--allow reads`。"),
    "running": ("The step is still running.", "该步骤仍在运行。"),
    "edited": ("Your edited command", "你修改后的命令"),
    "no output": ("No output.", "没有输出。"),
}
_MARKUP = re.compile(r"[\\`*\[\]<>~&|#]|://|(?<![^\W_])_|_(?![^\W_])")


def say(name: str, chinese: bool, *values: object) -> str:
    return _SENTENCES[name][chinese].format(*values)


def code(text: str) -> str:
    """A code span that the text cannot end. What would not print is spelt out."""
    line = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line or ' '}`"


def block(text: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}\n{text.strip(chr(10))}\n{ticks}"


def prose(text: str) -> str:
    """One line that holds text from a host. Backslashes would show in a terminal, so odd words become code."""
    pieces = re.findall(r"`[^`]+`(?=[\s.,:;)，。]|$)\S*|\S+", " ".join(text.split()))
    return " ".join(piece if _is_plain(piece) else _as_code(piece) for piece in pieces)


def _as_code(piece: str) -> str:
    word = piece.rstrip(".,:;") or piece
    return code(word) + piece[len(word) :]


def _is_plain(piece: str) -> bool:
    return piece.isprintable() and not _MARKUP.search(re.sub(r"^`[^`]+`", "", piece))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
