"""Facts about the stock transforms."""

OTHER_DRAWS = frozenset(
    """
    PhotoMetricDistortion MixUp Albu Shear Rotate Translate
    ColorTransform BrightnessTransform ContrastTransform EqualizeTransform
    ShearX ShearY TranslateX TranslateY Color Brightness Contrast Equalize
    """.split()  # noqa: SIM905
)
"""From one seed, these make something else in 2.x and in 3.x: they use their random numbers otherwise."""
