from tests import ROOT

__all__ = ["ROOT"]
