from reasoner.cli.main import run

run()
