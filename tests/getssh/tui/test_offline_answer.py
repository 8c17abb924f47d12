async def test_an_answer_that_is_taller_than_the_screen_is_shown_from_its_start(open_app):
    async with open_app(size=(80, 12)) as user:
        user.send("hello")
        await user.finish("I have no model yet", "↓ more")
        user.send("list my hosts")
        await user.finish("This session can reach")
        assert "↓ more" not in user.screen
