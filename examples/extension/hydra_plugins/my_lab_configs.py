"""Hydra imports every module in `hydra_plugins`, a namespace that packages share: it must have no `__init__.py`."""

from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.search_path_plugin import SearchPathPlugin


class MyLabConfigs(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("my_lab", "pkg://my_lab.conf")
