"""Steps that are missing or out of order, and filters that take a whole class."""

from tests.data.cases import case
from tests.data.projects import HEIGHT, WIDTH, annotation, voc_file, voc_object

MOSAIC = dict(type="Mosaic", img_scale=(WIDTH, HEIGHT))
NORMALIZE = dict(type="Normalize", mean=[128] * 3, std=[64] * 3)


def steps_of(dataset):
    """On 2.x, a test pipeline has them inside MultiScaleFlipAug."""
    return dataset["pipeline"][-1].get("transforms", dataset["pipeline"])


def take(dataset, name):
    steps = steps_of(dataset)
    return steps.pop([step["type"] for step in steps].index(name))


def flip(p, chance):
    return dict(type="RandomFlip", **{"flip_ratio" if p.major == 2 else "prob": chance})


def mixed(p, *first):
    later, p.train["pipeline"] = p.train["pipeline"][2:], p.train["pipeline"][:2]
    p.wrap = lambda one: dict(type="MultiImageMixDataset", dataset=one, pipeline=[*first, *later])


@case("crash step-missing", says="LoadImageFromFile before it")
def no_image_is_loaded(p):
    take(p.train, "LoadImageFromFile")


@case("crash step-missing", says="LoadAnnotations")
def no_truth_is_loaded(p):
    take(p.train, "LoadAnnotations")


@case("crash step-missing", says="end it with")
def nothing_packs(p):
    p.train["pipeline"].pop()


@case("crash step-missing", says="stands after")
def a_step_after_the_end(p):
    p.train["pipeline"].append(dict(type="Pad", size_divisor=32))


@case("crash step-missing", None, says="DefaultFormatBundle before")
def nothing_makes_tensors(p):
    take(p.train, "DefaultFormatBundle")


@case("crash step-missing", None, says="none of the truth")
def no_truth_is_collected(p):
    p.train["pipeline"][-1]["keys"] = ["img"]


@case("crash step-missing", None, says="with_mask=True")
def masks_are_collected_and_not_loaded(p):
    p.train["pipeline"][-1]["keys"].append("gt_masks")


@case("crash step-missing", None, says="img_scale")
def resize_without_a_size(p):
    del p.train["pipeline"][2]["img_scale"]


@case("crash step-missing", None, says="inside MultiScaleFlipAug")
def a_flat_test_pipeline(p):
    p.val["pipeline"][1:] = [p.train["pipeline"][2], flip(p, 0.0), *steps_of(p.val)[2:]]


@case(None, "crash step-missing", says="3.x has no DefaultFormatBundle")
def a_step_of_2x(p):
    p.train["pipeline"].insert(3, dict(type="DefaultFormatBundle"))


@case("crash step-missing", says="MultiImageMixDataset")
def mosaic_without_its_wrapper(p):
    p.train["pipeline"].insert(2, MOSAIC)


@case("")
def mosaic_in_its_wrapper(p):
    mixed(p, MOSAIC)


@case(None, "crash step-missing", says="MultiImageMixDataset")
def mosaic_inside_a_choice(p):
    mixed(p, dict(type="RandomChoice", transforms=[[MOSAIC]]))


@case("crash truth-displaced", says="does not carry masks", masks=True)
def an_affine_step_with_masks(p):
    p.train["pipeline"].insert(2, dict(type="RandomAffine"))


@case("crash step-missing", says="FilterAnnotations needs")
def a_filter_before_the_truth(p):
    p.train["pipeline"].insert(1, dict(type="FilterAnnotations", min_gt_bbox_wh=(1, 1)))


@case("wrong truth-displaced", says="move it before Resize")
def truth_loaded_after_resizing(p):
    p.train["pipeline"].insert(2, take(p.train, "LoadAnnotations"))


@case("wrong truth-displaced", says="remove RandomCrop")
def validation_crops(p):
    p.val["pipeline"].insert(1, dict(type="RandomCrop", crop_size=(32, 32), allow_negative_crop=True))


@case(None, "wrong truth-displaced", says="remove RandomFlip")
def validation_flips(p):
    p.val["pipeline"].insert(2, flip(p, 0.5))


@case(None, "")
def validation_never_flips(p):
    p.val["pipeline"].insert(2, flip(p, 0.0))


@case(None, "wrong truth-displaced", says="resized twice")
def validation_resizes_twice(p):
    p.val["pipeline"].insert(1, dict(type="Resize", scale=(32, 32)))


@case(None, "wrong truth-displaced", says="move LoadAnnotations after Resize", form="voc")
def voc_truth_is_resized(p):
    p.val["pipeline"].insert(1, take(p.val, "LoadAnnotations"))


@case(None, "")
def coco_truth_comes_from_its_file(p):
    p.val["pipeline"].insert(1, take(p.val, "LoadAnnotations"))


@case(None, "crash meta-key-missing", says="img_id")
def the_metric_gets_no_image_id(p):
    p.val["pipeline"][-1]["meta_keys"] = ("ori_shape", "img_shape", "scale_factor")


@case("wrong normalisation", None, says="does not normalise")
def only_validation_normalises(p):
    take(p.train, "Normalize")


@case("wrong normalisation", None, says="to_rgb=False")
def the_splits_order_colours_otherwise(p):
    steps_of(p.val)[2] = dict(NORMALIZE, to_rgb=False)


@case("wrong normalisation", says="remove this Normalize")
def normalised_twice(p):
    p.train["pipeline"].insert(3, dict(NORMALIZE, to_rgb=False))


@case(None, "warning normalisation", says="nothing normalises")
def nothing_normalises(p):
    p.model["data_preprocessor"].update(mean=None, std=None)


@case("wrong class-lost", says="min_size`, which is 8", form="voc")
def a_smallest_box_takes_a_class(p):
    for id in (2, 4):
        p.files[f"VOC2012/Annotations/{id}.xml"] = voc_file(
            voc_object("cat"), voc_object("dog", (9, 9, 14, 30))
        )
    (p.train if p.major == 2 else p.train["filter_cfg"])["min_size" if p.major == 2 else "bbox_min_size"] = 8


def filter_small_dogs(p, place):
    for one in p.coco("annotations")[1::2]:
        one["bbox"] = [20, 12, 6, 16]
    p.coco("annotations").append(annotation(9, 2, 1))
    p.coco("annotations").append(annotation(10, 4, 1))
    p.train["pipeline"][2]["img_scale" if p.major == 2 else "scale"] = (2 * WIDTH, 2 * HEIGHT)
    p.train["pipeline"].insert(place, dict(type="FilterAnnotations", min_gt_bbox_wh=(8, 8)))


@case("wrong class-lost", says="min_gt_bbox_wh")
def a_filter_step_takes_a_class(p):
    filter_small_dogs(p, 2)


@case("")
def a_filter_step_sees_enlarged_boxes(p):
    filter_small_dogs(p, 3)


@case("wrong class-lost", says="'dog'")
def a_class_has_only_crowds(p):
    for one in p.coco("annotations"):
        one["iscrowd"] = one["category_id"] - 1


@case(None, "wrong mixed-releases", says="write load_from = 'a.pth' and resume = True")
def resume_from_on_3x(p):
    p.extra["resume_from"] = "a.pth"
