"""git shows the contents of files, also as `revision:path`."""

from dataclasses import replace

from tools.policy.usage import Usage


def check(usage: Usage) -> None:
    usage.enters += usage.values("-C")
    # Outside a repository, `git diff` compares any two files or folders.
    compares_folders = usage.name == "git diff" and len(usage.operands) > 1
    for word in usage.operands + usage.values("-L"):
        usage.opens.append(replace(word, text=word.text.rpartition(":")[2], tree=compares_folders))
    if any("%G" in word.text for word in usage.values("--format --pretty")):
        usage.refuse("`%G` makes git run gpg")
