"""Messages that come of the data."""

from __future__ import annotations

from mmmigrate.doctor.messages.cause import (
    CHECK,
    DATA_DOES_NOT_FIT,
    Cause,
)

CAUSES = (
    Cause(
        DATA_DOES_NOT_FIT,
        "the dataset is empty",
        "mmdet drops each image with no box of a class that it looks for. Most often `classes` is defined "
        "but not passed to the dataset, or is spelled differently from the annotations.",
        CHECK,
        ("need at least one array to concatenate", "num_samples should be a positive integer"),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "`num_classes` is not the dataset's number of classes",
        "Every head needs it, and from 2.0 on it does not count the background. The dataset's number is off "
        "if it is given no `classes`, or if the annotations spell one otherwise.",
        CHECK,
        (
            "AssertionError: The `num_classes` ... does not matches the length of `{CLASSES,classes}`",
            "self.cat_ids[label] ... IndexError",
            "Assertion `{t,cur_target} >= 0 && {t,cur_target} < n_classes",
            "IndexError: Target ... is out of bounds",
            "Class values must be smaller than num_classes",
        ),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "`classes` is one string",
        "`('table')` lacks a comma, and mmdet takes a string for the name of a file.",
        CHECK,
        ("AssertionError: `CLASSES` in ...should be a tuple of str", "in get_classes ... FileNotFoundError"),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "the annotation file is not what mmdet expects",
        "An id is repeated or dangling, a key is missing, or a polygon is malformed.",
        CHECK,
        (
            "AssertionError: ...Annotation ids in ... are not unique",
            "AssertionError: Results do not correspond to current coco set",
            "AssertionError: ...annotation file format ... not supported",
            "KeyError: ...'{categories,annotations,category_id,image_id,segmentation,iscrowd,area,info}'",
            "Argument 'bb' has incorrect type",
            "Exception: input type is not supported",
            "ParseError: ...{not well-formed,junk after document element,no element found,mismatched tag}",
        ),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "a mask is missing or malformed",
        "A model with a mask head needs a `segmentation` for each box, and each is a list of polygons.",
        CHECK,
        (
            "in pycocotools._mask.frPyObjects ... {IndexError,TypeError: object of type}",
            "KeyError: '{mask,masks}'",
        ),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "the semantic maps are pictures in colour",
        "A semantic head needs one channel, with a class's number in each pixel. Often `seg_prefix` names "
        "the images themselves. Without maps, use a model that has no semantic head.",
        CHECK,
        ("only batches of spatial targets supported",),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "a dataset has a setting that mmdet rejects",
        "VOCDataset wants a year in its path, XMLDataset wants `classes`, and `data_prefix` is a dict.",
        CHECK,
        (
            "ValueError: ...Cannot infer dataset year from img_prefix",
            "in `XMLDataset` can not be None",
            "in _join_prefix ... 'str' object has no attribute 'items'",
        ),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "images or annotations cannot be loaded",
        "A path is wrong, a file is unreadable, or the pipeline rejects every sample.",
        CHECK,
        (
            "No such file or directory: '...{.jpg,.jpeg,.png,.JPG,.xml,.json}'",
            "Exception: Cannot find valid image after",
            "FileNotFoundError: img file does not exist",
        ),
    ),
    Cause(
        DATA_DOES_NOT_FIT,
        "the loss is NaN, or the model detects nothing",
        "Empty boxes, boxes outside their image and unloaded weights do that. So do a learning rate that is "
        "too high, and too little training.",
        CHECK,
        ("loss: nan", "The testing results of the whole dataset is empty"),
        "warning",
    ),
)
