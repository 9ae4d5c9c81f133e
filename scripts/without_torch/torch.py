"""A stand-in for torch in fairseq's setup.py, so that `make wheelhouse` needs no torch.

fairseq then builds without its three torch extensions. met-plugin never loads them, and they
would fit only the release of torch that compiled them.
"""

import sys
from types import SimpleNamespace

from setuptools import Extension
from setuptools.command.build_ext import build_ext


class TorchExtension(Extension):
    pass


class BuildOtherExtensions(build_ext):
    def finalize_options(self) -> None:
        extensions = self.distribution.ext_modules
        self.distribution.ext_modules = [e for e in extensions if type(e) is not TorchExtension]
        super().finalize_options()


cpp_extension = SimpleNamespace(CppExtension=TorchExtension, BuildExtension=BuildOtherExtensions)
sys.modules["torch.utils"] = sys.modules[__name__]
