"""The command line, in this process."""

from typer.testing import CliRunner

from reasoner.cli import main


def run(*arguments):
    """A command's output, without the cost of a process."""
    main._register(arguments[:1])
    result = CliRunner().invoke(main.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
