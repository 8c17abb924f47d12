import pytest

from tools.shell.login_files import may_be_read_at_login


@pytest.mark.parametrize(
    "path",
    [
        ".zshenv",
        "/home/app/.config/fish/conf.d/path.fish",
        "/root/.ssh/environment",
        "/srv/dotfiles/bashrc",
        "/etc/environment",
        "/etc/profile.d/java",
        "/etc/bash.bashrc",
        "/etc/zsh/zshenv",
        "/etc/csh.cshrc",
        "/etc/default/locale",
        "/opt/app/setenv.sh",
    ],
)
def test_what_a_login_reads(path):
    assert may_be_read_at_login(path)


@pytest.mark.parametrize("path", ["/etc/nginx/nginx.conf", "./app.conf", "../haproxy.cfg", "/tmp/sshd/app.conf"])
def test_what_it_does_not(path):
    assert not may_be_read_at_login(path)
