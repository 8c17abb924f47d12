"""What the model proposes in the recipes. One test compares its card with the page; another runs it on real hosts."""

from tests.lab.provider_server import call

UPGRADE = call(
    "rollout",
    hosts=["web"],
    command="apt-get -y upgrade",
    check="curl -fsS -o /dev/null localhost",
    batch=2,
    sudo=True,
    why="Install the pending upgrades.",
)
