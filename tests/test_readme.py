import readme


def test_python_examples():
    readme.run_python()


def test_commands():
    readme.run_commands()
