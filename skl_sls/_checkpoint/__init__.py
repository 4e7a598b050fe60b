"""The journal that lets a fit resume, and the fingerprint that ties it to one problem."""

from ._fingerprint import changed_parameters, describe, describe_data, digest
from ._journal import Journal

__all__ = ["Journal", "changed_parameters", "describe", "describe_data", "digest"]
