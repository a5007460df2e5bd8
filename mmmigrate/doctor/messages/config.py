"""Messages that come of the config."""

from __future__ import annotations

from mmmigrate.doctor.codes import (
    OTHER_RELEASE,
)
from mmmigrate.doctor.messages.cause import (
    ARGUMENT,
    CHECK,
    CONFIG_IS_FAULTY,
    DOCTOR,
    IN_INIT,
    MIGRATE,
    NO_SETTING,
    WITH_CONFIG,
    Cause,
)

CAUSES = (
    Cause(
        CONFIG_IS_FAULTY,
        "a dataset's setting reaches the wrapper around it",
        "Either the config sets it one level too high, or it puts a wrapper where its `_base_` has a "
        "dataset, and inherits that one's settings.",
        CHECK,
        ("{RepeatDataset,ConcatDataset,ClassBalancedDataset,MultiImageMixDataset}" + IN_INIT + "'...'",),
    ),
    Cause(
        OTHER_RELEASE,
        "the config is written for mmdet 1.x or 0.6",
        "2.0 moved these settings into `roi_head`, `anchor_generator`, `bbox_coder` and the like.",
        MIGRATE,
        (
            ARGUMENT
            + "'{num_stages,bbox_roi_extractor,mask_roi_extractor,shared_head,interleaved,img_norm_cfg}'",
            NO_SETTING + "'pipeline'",
            "Dataset: ..." + ARGUMENT + "'img_scale'",
            ARGUMENT + "'{anchor_scales,anchor_ratios,anchor_strides,octave_base_scale}'",
            ARGUMENT + "'{target_means,target_stds,use_sigmoid_cls,gcb,gen_attention,modulated}'",
            "{SharedFCBBoxHead,DoubleHeadRCNN,SegResizeFlipPadRescale} is not in the ... registry",
        ),
    ),
    Cause(
        OTHER_RELEASE,
        "the config is written for an earlier 2.x",
        "Later releases of 2.x removed or moved these settings.",
        MIGRATE,
        (
            ARGUMENT + "'{background_label,extra_convs_on_inputs}'",
            NO_SETTING + "'{nms,max_per_img}'",
            "{train_cfg,test_cfg} specified in both outer field and model field",
        ),
    ),
    Cause(
        OTHER_RELEASE,
        "the config is written for 2.x or older, and mmdet is 3.x",
        "3.0 changed the layout of datasets, pipelines, schedules and hooks.",
        "mmmigrate config CFG --to RELEASE_3 -o new.py",
        (
            NO_SETTING + "'{train_dataloader,val_dataloader,test_dataloader,default_hooks,visualizer}'",
            "{DefaultFormatBundle,Collect,EpochBasedRunner} is not in the ... registry",
            "{optim_wrapper,test_evaluator} should be either all None or not None",
            ARGUMENT + "'{img_prefix,flip_ratio}'",
            "build_functions.py ... " + ARGUMENT + "'{img_scale,pretrained}'",
        ),
    ),
    Cause(
        OTHER_RELEASE,
        "the config is newer than mmdet, or than the script",
        "Configs are only migrated forward, so this needs a newer install. `roi_head` and `anchor_generator` "
        "came with 2.0, `init_cfg` with 2.12, and the rest with 3.0.",
        DOCTOR,
        (
            NO_SETTING + "'data'",
            ARGUMENT + "'{data_preprocessor,data_prefix,metainfo,init_cfg,roi_head,anchor_generator}'",
        ),
    ),
    Cause(
        OTHER_RELEASE,
        "mmdet is older than the config, or a pipeline stands on a wrapper",
        "Datasets have taken a `pipeline` since 1.0, and most wrappers take none. The message does not say "
        "which it is. Migrating the config cures neither.",
        f"run `{DOCTOR}` for the first cause, and `{CHECK}` for the second",
        (ARGUMENT + "'pipeline'",),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "the model gets a list of images in place of a batch",
        "On 3.x the model's `data_preprocessor` stacks them, and a config ported by hand often has none.",
        "add a DetDataPreprocessor as model.data_preprocessor; `mmmigrate doctor CFG` spells it out",
        (
            "conv2d() received an invalid combination of arguments - got (list,",
            "(position 1) must be Tensor, not list",
        ),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "Swin's `mlp_ratio` is a float",
        "3.x cannot build a layer from it.",
        "write mlp_ratio=4, not 4.0",
        ("backbones/swin.py ... empty() received an invalid combination of arguments",),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "a step that mixes images has no dataset to take them from",
        "Mosaic, MixUp and CopyPaste work only in the `pipeline` of a MultiImageMixDataset.",
        "wrap the dataset in one: leave the loading steps in the dataset, and give the rest to the wrapper",
        ("assert 'mix_results' in results", "KeyError: 'mix_results'"),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "the evaluation's `metric` is not one of this dataset",
        "COCO's form has 'bbox' and 'segm'. VOC's and CustomDataset have 'mAP'.",
        CHECK,
        ("KeyError: ...metric ... is not supported", "metric should be one of"),
    ),
    Cause(
        OTHER_RELEASE,
        "the config uses old names that still work",
        "The warning is harmless, but the config is older than mmdet, and defaults have changed with no "
        "warning.",
        MIGRATE,
        (
            '"{imgs_per_gpu,out_size,sample_num,iou_thr,deformable_groups}" is deprecated',
            "train_cfg and test_cfg is deprecated",
            "config is now expected to have a `runner` section",
            "nms_thr has been moved to a dict named nms",
        ),
        "warning",
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "mmdet is 3.x, and the config or script does not name it as its scope",
        "Types were looked up in mmengine's registry, which has none of mmdet's. A 3.x config needs "
        "`default_scope = 'mmdet'`, a script `init_default_scope('mmdet')`, and an older config migrating.",
        "mmmigrate config CFG --to RELEASE_3 -o new.py",
        ("is not in the mmengine::{model,dataset,transform} registry",),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "the model has SyncBN, and runs without a launcher",
        "SyncBN needs a process group, even on one GPU.",
        "start it with tools/dist_train.sh CFG 1, or write type='BN' in each `norm_cfg`",
        ("Default process group {has not been,is not} initialized",),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "some parameters got no gradient on one of the processes",
        "Distributed training waits for the gradient of every parameter that is not frozen.",
        "add `find_unused_parameters = True` to the config",
        ("Expected to have finished reduction in the prior iteration",),
    ),
    Cause(
        OTHER_RELEASE,
        "the config is for the fork of Swin's authors",
        "mmdet's own Swin has other arguments, and mmdet has neither that runner nor that hook.",
        MIGRATE,
        (
            ARGUMENT + "'{embed_dim,ape,use_checkpoint}'",
            "{EpochBasedRunnerAmp,DistOptimizerHook} is not in the ... registry",
        ),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "the config cannot be merged with its `_base_`",
        "Two bases define one name, or a dict is laid over a list or None.",
        MIGRATE,
        ("Duplicate key is not allowed among bases", "in child config cannot inherit from base"),
    ),
    Cause(
        CONFIG_IS_FAULTY,
        "the pipeline does not record a fact that is read after it",
        "Resize, RandomFlip or Normalize was taken out, or `meta_keys` leaves the fact out.",
        CHECK,
        (
            "KeyError: '{scale_factor,img_shape,pad_shape,flip,flip_direction,img_norm_cfg}'",
            "assert img_meta.get('scale_factor') is not None ... AssertionError",
        ),
    ),
    Cause(
        OTHER_RELEASE,
        "mmdet does not know a type in the config",
        "The message leaves the cause open. The type may be misspelt, of another release, or in a module "
        "that `custom_imports` does not name.",
        WITH_CONFIG,
        ("KeyError: ... is not in the ... registry",),
        is_vague=True,
    ),
    Cause(
        OTHER_RELEASE,
        "a component does not take an argument that the config gives it",
        "The message leaves the cause open. The argument may be misspelt, inherited from a `_base_` that "
        "has another `type`, of another release or fork, or passed by code of your own.",
        WITH_CONFIG,
        (f"{{__init__,init}}() got an {ARGUMENT}'...'",),
        is_vague=True,
    ),
)
