"""Names that Python and its libraries have dropped since old projects used them, with what replaces each.

A name without a dot is a built-in. This file is copied into environments, and imports nothing.
"""

_ABSTRACT = """Callable Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping
    MutableMapping MutableSequence MutableSet Sequence Set Sized ValuesView"""
_NUMPY = """float_=float64 complex_=complex128 string_=bytes_ unicode_=str_ Inf=inf Infinity=inf infty=inf
    NaN=nan product=prod cumproduct=cumprod alltrue=all sometrue=any round_=round in1d=isin
    row_stack=vstack NAN=nan PINF=inf bool8=bool_ int0=intp"""
_PARTS_OF_NUMPY = """arraypad arraysetops function_base histograms index_tricks nanfunctions polynomial
    shape_base twodim_base type_check ufunclike utils"""

DROPPED_MODULES = {f"numpy.lib.{name}": "numpy" for name in _PARTS_OF_NUMPY.split()}
"""Editors wrote imports from these, in place of the module that offers their names."""

DROPPED_ALIASES = {
    **{f"numpy.{name}": name for name in ("int", "float", "bool", "object", "str", "complex")},
    "numpy.long": "int",
    **{"numpy." + pair.split("=")[0]: "numpy." + pair.split("=")[1] for pair in _NUMPY.split()},
    **{f"collections.{name}": f"collections.abc.{name}" for name in _ABSTRACT.split()},
    "fractions.gcd": "math.gcd",
    "inspect.getargspec": "inspect.getfullargspec",
    "time.clock": "time.perf_counter",
    "PIL.Image.ANTIALIAS": "PIL.Image.LANCZOS",
    "PIL.Image.LINEAR": "PIL.Image.BILINEAR",
    "PIL.Image.CUBIC": "PIL.Image.BICUBIC",
    "torch._six.container_abcs": "collections.abc",
    "torch._six.inf": "math.inf",
    "torch._six.nan": "math.nan",
    "torch._six.string_classes": "str",
    "torch._six.int_classes": "int",
}

FORKED_API_VERSIONS = {"pycocotools": "12.0.2", "lvis": "10.5.3"}
"""Up to 2.11, mmdet asked for OpenMMLab's forks of these packages, by their version numbers."""
