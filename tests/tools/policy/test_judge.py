import pytest
from pydantic import ValidationError

from tools.hosts.inventory import Inventory
from tools.policy.classing import effects
from tools.policy.judge import Policy, decide
from tools.policy.rules import Rule
from tools.step import Plan


def policy(*rules):
    return Policy(rules, Inventory({"web": ["web[01-03]"]}, {}, [], None).matches)


def step(command=None, hosts=("web01",), **fields):
    return Plan(None, hosts, **{"commands": {"command": command} if command else {}} | fields)


def ruling(plan, *rules, allow="none", granted=False, repeat=False):
    plan = step(plan) if isinstance(plan, str) else plan
    result = decide(policy(*rules).judge(plan), allow=allow, granted=granted, repeat=repeat)
    return result.action, result.by


def rule(action, command=None, **fields):
    return Rule(action=action, command=command, **fields)


@pytest.mark.parametrize(
    ("allow", "actions"),
    [
        ("none", ["ask", "ask", "confirm"]),
        ("reads", ["allow", "ask", "confirm"]),
        ("changes", ["allow", "allow", "confirm"]),
        ("all", ["allow", "allow", "allow"]),
    ],
)
def test_the_flag_allows_up_to_its_class(allow, actions):
    assert [ruling(line, allow=allow)[0] for line in ("ls", "touch a", "rm -rf a")] == actions


def test_the_first_that_applies_decides():
    allow, ask, deny = (rule(action, "touch *") for action in ("allow", "ask", "deny"))
    assert ruling("touch a", allow, ask, deny, allow="all", repeat=True) == ("deny", "rule")
    assert ruling("touch a", allow, ask, allow="all") == ("ask", "rule")
    assert ruling("touch a", allow, allow="all", repeat=True) == ("ask", "default")
    assert ruling("rm -rf a", rule("allow", "rm *")) == ("confirm", "default")
    assert ruling("touch a", allow, allow="all") == ("allow", "rule")
    assert ruling("ls", granted=True) == ("allow", "user")
    assert ruling("ls", allow="reads") == ("allow", "flag")
    assert ruling("touch a", granted=True) == ("ask", "default")


def test_asking_does_not_spare_a_destructive_step_its_confirmation():
    assert ruling("rm -rf a", rule("ask", "rm *"))[0] == "confirm"
    assert ruling("rm -rf a", repeat=True)[0] == "confirm"
    assert ruling("rm -rf a", rule("ask", "rm *"), allow="all")[0] == "ask"


@pytest.mark.parametrize(
    "line",
    [
        "systemctl restart nginx",
        "  systemctl   'restart'  \"nginx\"",
        "sudo -u root systemctl restart nginx",
        "env A=1 /usr/bin/systemctl restart nginx",
        "A=1 ./systemctl restart nginx",
        "timeout 9 nice nohup systemctl restart nginx &",
        "sh -c 'ls; systemctl restart nginx'",
        "su -c 'sudo systemctl restart nginx'",
        "eval systemctl restart nginx",
        "systemctl --no-block restart nginx",
        "systemctl -M box restart nginx",
        "ls | head && echo $(systemctl restart nginx)",
        "for verb in status restart; do systemctl $verb nginx; done",
        "echo nginx | xargs systemctl restart",
        "find . -exec systemctl restart nginx \\;",
        "ssh app2 systemctl restart nginx",
        "docker exec web systemctl restart nginx",
        "f() { systemctl restart nginx; }; f",
        "bash <<EOF\nsystemctl restart nginx\nEOF",
        "system\\\nctl restart nginx",
        "systemctl 2>/dev/null restart nginx",
    ],
)
def test_a_deny_rule_sees_through_disguises(line):
    deny = rule("deny", "systemctl restart *", hosts="web")
    assert ruling(line, deny, allow="all") == ("deny", "rule")
    assert "systemctl restart *" in policy(deny).denial(["db1", "root@WEB02"], command=line)
    assert policy(deny).denial(["db1"], command=line) is None


@pytest.mark.parametrize("line", ["rm -fr /srv", "rm -r -f -v /srv", "rm /srv -rf", "/bin/rm -rf //srv/../srv/"])
def test_a_deny_rule_ignores_how_options_and_paths_are_spelled(line):
    assert ruling(line, rule("deny", "/bin/rm -rf /srv"), allow="all")[0] == "deny"


@pytest.mark.parametrize(
    ("pattern", "caught", "spared"),
    [
        ("shutdown", "shutdown -h now", "shutdown-report now"),
        ("git push", "git push origin main", "git stash push"),
        ("git push --force*", "git -C app push origin --force-with-lease", "git push origin"),
        ("systemctl stop nginx", "systemctl stop php nginx cron", "systemctl stop php nginx2"),
        ("systemctl stop nginx", "systemctl stop nginx.service", "systemctl status nginx.service"),
        ("systemctl stop nginx.service", "systemctl stop nginx", "systemctl stop nginx.socket"),
        ("rm -rf /", "rm -fR /tmp/a /", "rm -rf /tmp/a /tmp/b"),
        ("rm -rf /srv/*", "rm --recursive --force /tmp/a /srv/b", "rm --force /srv/b"),
        ("docker rm *", "docker container rm web", "docker container ls"),
    ],
)
def test_a_deny_rule_is_not_escaped_by_further_operands_or_a_synonym(pattern, caught, spared):
    assert ruling(caught, rule("deny", pattern), allow="all")[0] == "deny"
    assert ruling(spared, rule("deny", pattern), allow="all")[0] == "allow"


@pytest.mark.parametrize("hosts", ["!web03", "web[1-", "web[a-c]", "web{1,2}", "^web.*$", "prod:&web", ","])
def test_a_rule_whose_hosts_would_be_misread_is_refused(hosts):
    with pytest.raises(ValueError, match=r"leave hosts out|is not a name|bad range"):
        rule("allow", "rm *", hosts=hosts)


@pytest.mark.parametrize("pattern", ["curl * | sh", "cd /srv && rm *", "echo * > /etc/hosts"])
def test_a_rule_that_spans_commands_is_refused_as_it_could_never_match(pattern):
    with pytest.raises(ValueError, match="each command of a line"):
        rule("deny", pattern)
    assert ruling("sh -c 'a | b'", rule("deny", "sh -c 'a | b'"))[0] == "deny"


@pytest.mark.parametrize(
    "line", ["systemctl status nginx", "echo systemctl restart nginx", "ls $dir *", "systemctl status $unit", "rm $f"]
)
def test_a_deny_rule_leaves_other_commands_alone(line):
    assert ruling(line, rule("deny", "systemctl restart *"), allow="all") == ("allow", "flag")


@pytest.mark.parametrize(
    "line",
    [
        'eval "$x"',
        "$cmd",
        "tmux new -d x",
        "echo a | sh",
        "echo a | sudo -i",
        "echo 'open",
        "systemctl $verb nginx",
        "ls " * 20_000,
    ],
)
def test_what_cannot_be_resolved_asks_only_where_there_is_a_deny_rule(line):
    deny = rule("deny", "systemctl restart *", hosts="web")
    assert ruling(line, deny, allow="all") == ("ask", "rule")
    assert ruling(step(line, ("db1",)), deny, allow="all") == ("allow", "flag")
    assert ruling(line, rule("allow", "*"))[0] == "ask"


def test_the_sudo_argument_counts_as_a_sudo_prefix():
    assert ruling(step("ls", sudo=True), rule("deny", "sudo *"))[0] == "deny"
    assert policy(rule("deny", "sudo *")).denial(["web01"], command="ls", sudo=True)
    assert ruling(step("touch a", sudo=True), rule("allow", "sudo touch *"))[0] == "allow"
    assert ruling(step("touch a"), rule("deny", "sudo *"))[0] == "ask"


ALLOWED = [rule("allow", f"{name} *") for name in ("ls", "ps", "grep", "head", "echo", "cat", "find", "touch /tmp/a")]
ALLOWED += [rule("allow", "rm /tmp/*"), rule("allow", "docker exec web nginx -s reload"), rule("allow", "timeout *")]


@pytest.mark.parametrize(
    "line",
    [
        "ls",
        "ps ax 2>/dev/null | grep ssh | head -3",
        "/bin/ls -l; echo $HOME $x",
        "sudo nice sh -c 'touch /tmp/a'",
        "rm /tmp/*.log",
        "docker exec web nginx -s reload",
    ],
)
def test_allow_rules_cover_a_line_whose_every_command_they_match(line):
    assert ruling(line, *ALLOWED)[0] == ("confirm" if "*" in line else "allow")


@pytest.mark.parametrize(
    "line",
    [
        "ls; rm x",
        "ls $(rm x)",
        "ls\nuptime",
        "echo port=81 > app.conf",
        "cat < /dev/tcp/example.com/80",
        "/tmp/ls",
        "PATH=/tmp ls",
        "lsof",
        "timeout 5 rm x",
        "find . -exec mv a b \\;",
        "find $x",
        "rm /tmp/../srv/a",
        "ssh web02 ls",
        "docker exec db ls",
    ],
)
def test_allow_rules_cover_nothing_else(line):
    assert ruling(line, *ALLOWED) == ("ask", "default")


def test_an_allow_rule_must_apply_to_every_host():
    on_web, on_db = rule("allow", "touch *", hosts="web*"), rule("allow", "touch *", hosts="db1")
    assert ruling(step("touch a", ("web01", "db1")), on_web)[0] == "ask"
    assert ruling(step("touch a", ("web01", "db1")), on_web, on_db)[0] == "allow"


def test_reads_go_with_an_allowed_change_only_once_reads_are_allowed():
    allow = rule("allow", "touch *")
    assert ruling("touch a && ls", allow)[0] == "ask"
    assert ruling("touch a && ls", allow, granted=True) == ("allow", "rule")
    assert ruling("touch a && ls", allow, allow="reads") == ("allow", "rule")
    assert ruling("touch a && cat /etc/shadow", allow, allow="reads")[0] == "ask"


def test_rules_and_classes_cover_every_command_of_a_tool():
    edit = step(paths=("/srv/a.conf",), writes=True, commands={"validate": "nginx -t", "reload": "reboot"})
    assert policy().judge(edit).reason == "reload: reboots the host; changes /srv/a.conf"
    assert ruling(edit, rule("deny", "reboot"))[0] == "deny"
    edit = step(paths=("/srv/a.conf",), writes=True, commands={"reload": "nginx -s reload"})
    path, command = rule("allow", path="/srv/*"), rule("allow", "nginx *")
    assert [ruling(edit, *rules)[0] for rules in ([path], [command], [path, command])] == ["ask", "ask", "allow"]


def test_an_effect_that_several_commands_share_is_said_once():
    commands = {"validate": "./ctl validate", "reload": "reboot", "check": "./ctl check"}
    assert policy().judge(step(paths=("/srv/a.conf",), writes=True, commands=commands)).reason == (
        "reload: reboots the host; changes /srv/a.conf; "
        "validate, check: runs ./ctl, which is not a known program in a system folder"
    )


@pytest.mark.parametrize("pattern", ["/etc/ssh/*", "/etc/ssh", "/etc/ssh/"])
@pytest.mark.parametrize("paths", [("/etc/ssh/a",), ("//etc/./x/../ssh/d/a",), ("link", "/etc/ssh/a")])
def test_a_path_rule_denies_by_any_name_of_the_file(pattern, paths):
    assert ruling(step(paths=paths), rule("deny", path=pattern))[0] == "deny"
    assert policy(rule("deny", path=pattern)).denial(["web01"], path=paths[-1])
    assert ruling(step(paths=("/etc/sshguard.conf",)), rule("deny", path=pattern))[0] == "ask"


@pytest.mark.parametrize("paths", [("/srv/../opt/a",), ("/srv/link", "/opt/a")])
def test_a_path_rule_allows_only_what_stays_inside_it(paths):
    assert ruling(step(paths=paths, writes=True), rule("allow", path="/srv/*"))[0] == "ask"


@pytest.mark.parametrize("path", ["~/.ssh/config", ".ssh/config", "/home/bob/.ssh/config", "/root/.ssh/config"])
def test_a_tilde_in_a_path_rule_is_any_home_folder(path):
    assert ruling(step(paths=(path,)), rule("deny", path="~/.ssh/*"))[0] == "deny"


@pytest.mark.parametrize(
    ("plan", "risk"),
    [
        (step(paths=("/etc/hosts",)), "read"),
        (step(paths=("link", "/etc/shadow")), "change"),
        (step(paths=("/etc/hosts",), writes=True), "change"),
        (step("uptime", writes=True), "change"),
        (step(paths=("/etc/sudoers.d/app",), writes=True), "destructive"),
        (step(hosts=()), "change"),
    ],
)
def test_the_class_of_a_step_that_is_not_just_a_command(plan, risk):
    assert policy().judge(plan).risk == risk


def test_a_rule_with_only_hosts_covers_everything_there():
    assert ruling("ls", rule("deny", hosts="web"))[0] == "deny"
    assert ruling(step(paths=("a",)), rule("ask", hosts="web"), allow="all")[0] == "ask"
    assert ruling(step(paths=("a",), writes=True), rule("allow", hosts="web"))[0] == "allow"
    assert ruling(step(hosts=()), rule("allow"))[0] == "ask"


@pytest.mark.parametrize(
    "fields", [{"action": "block"}, {"command": " "}, {"command": "a", "path": "b"}, {"host": "a"}]
)
def test_a_faulty_rule_is_refused(fields):
    with pytest.raises(ValidationError):
        Rule(**{"action": "deny"} | fields)


def test_a_rule_may_be_written_loosely():
    assert Rule(action="Deny", hosts=["a", "b"], command=" ls ") == Rule(action="deny", hosts="a,b", command="ls")


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("mkdir -p /a", "cd / && sudo  /bin/mkdir '-p' \"/a\"; echo ok", True),
        ("echo x >> f", "sh -c 'echo x>>./f'; ls", True),
        ('eval "$x"', "sudo eval  $x", True),
        ("mkdir /a; ls", "mkdir /b; ls", False),
        ("sudo sh -c 'echo x > f'", "sudo sh -c 'echo x > g'", False),
    ],
)
def test_lines_that_do_the_same_share_an_effect(first, second, overlap):
    assert bool(effects(first) & effects(second)) == overlap
