import pytest

from tools.policy.behaviour import hands_off, reads_stdin, wants_terminal


@pytest.mark.parametrize(
    ("line", "party"),
    [
        ("sudo timeout 5 docker restart web", "the container runtime"),
        ("docker exec web sh -c 'sleep 9; echo a > b'", "the container runtime"),
        ("podman compose up -d", "the container runtime"),
        ("sh -c 'kubectl apply -f a.yaml'", "the cluster"),
        ("ssh web2 ./deploy.sh", "another host"),
        ("service nginx restart", "systemd"),
        ("systemd-run sleep 9", "systemd"),
        ("echo reboot | at now", "the at daemon"),
        ("psql -c 'vacuum full'", "the database server"),
        ("curl -X POST localhost/jobs", "the server that it asks"),
        ("systemctl status nginx; ./deploy.sh", ""),
        ("docker exec web ls", ""),
        ("sleep 9; touch a", ""),
    ],
)
def test_the_party_that_a_change_is_handed_to(line, party):
    assert hands_off(line) == party


READ_IT = """tee f · cat > f · sudo tee -a f >/dev/null · bash · sudo sh -s a · psql shop · mysql -u root
    python3 - · wc -l · head -n 5 · grep -i x
    sed s/a/b/ > f · awk '{print}' · xargs rm · dd of=f · tar xzf - · tar -xz -C /srv · crontab -
    kubectl apply -f - · gzip > a.gz · cp /dev/stdin f · cd /srv && cat | tee f · x=$(cat) · docker exec -i db psql
    while read a; do echo $a; done · curl -d @- localhost · chpasswd · sh -c 'cat > f'"""
LEAVE_IT = """echo x | tee f · ./deploy.sh · cat a > f · cat -n a · tee f < a · cat > f <<E⏎x⏎E · bash a.sh · sh -c ls
    psql -c 'select 1' · psql -f a.sql · grep x a · grep -r x · sed -i s/a/b/ f · awk 'BEGIN {print 1}' · uptime
    head -n 5 a · find . | xargs cat · { cat; } < a · ls | { read a; cat; } · dd if=a of=b · tar xf a.tar · crontab -l
    docker exec db cat · python3 a.py · cat --help"""


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.replace("\n", "·").split("·")]


def test_which_lines_read_the_input_that_they_are_given():
    assert [line for line in lines(READ_IT) if not reads_stdin(line)] == []
    assert [line for line in lines(LEAVE_IT) if reads_stdin(line)] == []


def test_which_lines_want_a_terminal():
    wanting = """top · sudo vi /etc/hosts · journalctl | less · passwd bob · psql shop · bash · sudo -i · su - app
        crontab -e · ssh web2 · docker exec -it web sh · kubectl edit deploy a · redis-cli · watch ls"""
    content = """top -bn1 · passwd -S bob · psql -c 'select 1' · echo 'select 1' | psql · bash a.sh · su -c ls · cat
        ssh web2 ls · redis-cli ping · vim --version · ls"""
    assert [line for line in lines(wanting) if not wants_terminal(line)] == []
    assert [line for line in lines(content) if wants_terminal(line)] == []
