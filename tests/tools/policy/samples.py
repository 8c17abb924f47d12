from pathlib import Path


def corpus(name):
    lines = (Path(__file__).parent / "corpus" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("# ")]
