from . import misbehave


def cli_main():
    misbehave("PREPROCESS")
