from tests.lab.bench import open_bench, statuses
from tools.builtin.files.write_file import WriteFile


async def test_validate_and_reload_get_the_environment_that_the_new_file_gives(accounts_sshd, tmp_path):
    sees = 'test "$FOO" = 1'
    async with open_bench(accounts_sshd, tmp_path) as bench:
        change = {"path": ".zshenv", "content": "export FOO=1\n", "validate": sees, "reload": sees, "wait": 2}
        assert statuses(await bench.run(WriteFile, hosts=["zsh"], **change)) == ["ok"]
