import argparse

from evalscope_niah.cli.options import config_from


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    from evalscope_niah.host import launch

    launch.run(config)
    return 0
