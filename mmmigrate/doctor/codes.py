"""The causes that both an environment and a log can show."""

from __future__ import annotations

from mmmigrate.findings import Code

NOT_INSTALLED = Code("not-installed", "A package that mmdet needs cannot be imported.")
VERSIONS_DO_NOT_FIT = Code("versions-do-not-fit", "mmdet does not take this mmcv, mmengine or torch.")
NO_OPERATORS = Code("no-operators", "mmcv, or an mmdet before 2.3, lacks its compiled operators.")
OPERATORS_DO_NOT_FIT = Code("operators-do-not-fit", "The operators were built for another torch or CUDA.")
TOO_NEW = Code("dependency-too-new", "Python, torch, numpy or another package is too new for the stack.")
OTHER_RELEASE = Code("config-for-other-release", "A config is written for another mmdet than the one in use.")
