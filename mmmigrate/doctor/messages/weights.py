"""Messages that come of the checkpoint."""

from __future__ import annotations

from mmmigrate.doctor.messages.cause import (
    CONVERT,
    EXPLAIN,
    MISSING,
    UNEXPECTED,
    WEIGHTS_DO_NOT_FIT,
    Cause,
)

CAUSES = (
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "a whole detector was given where a backbone's weights belong",
        "`pretrained` and the backbone's `init_cfg` load into the backbone alone, so no key matched and "
        "training starts from random weights.",
        "give the file as `load_from`, or add 'mmmigrate.hook' to `custom_imports`",
        (UNEXPECTED + "...backbone. ... " + MISSING + '{conv1.,"conv1.,stem.,patch_embed.,features.}',),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint's keys carry a wrapper's prefix",
        "It was saved from DataParallel, torch.compile or a training framework, so no key matches.",
        CONVERT,
        (UNEXPECTED + '{module.,"module.,_orig_mod.,"_orig_mod.,model.}',),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint is of the fork of Swin's authors",
        "Its backbone has other key names than mmdet's Swin, and so keeps its random start.",
        CONVERT,
        (UNEXPECTED + "...backbone.layers.0.blocks ... " + MISSING + "...backbone.stages.",),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint is of upstream's DINO",
        "The fork's DINO has a wider `ref_point_head`, which is left random.",
        "mmmigrate weights convert CKPT --to 3.5 -o new.pth",
        ("size mismatch for decoder.ref_point_head.layers.0.weight",),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the tensors of 2.x's EMA hook are not loaded",
        "Testing and fine-tuning do not need them. When training resumes they are lost, and the average "
        "starts anew, unless the hook has a `resume_from` of its own.",
        "to resume on 2.x, give the file as custom_hooks.0.resume_from too, with your EMA hook's index for 0",
        (UNEXPECTED + '{ema_,"ema_}',),
        "warning",
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint is of mmdet 1.x",
        "2.0 moved the heads into `roi_head` and the background class from first to last. Renaming the keys "
        "is not enough.",
        CONVERT,
        (UNEXPECTED + "...{bbox_head,shared_head} ... " + MISSING + "...roi_head.",),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "a head was trained for another number of classes",
        "That is normal when fine-tuning. When testing, the head is left random: `num_classes` is wrong, or "
        "counts the background as 1.x did.",
        EXPLAIN,
        ("size mismatch for ...{fc_cls,fc_reg,retina_cls,conv_cls,conv_logits,atss_cls,gfl_cls}.",),
        "warning",
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "an ImageNet classifier's last layer was left out",
        "A backbone has no use for it.",
        "nothing needs doing",
        (UNEXPECTED + "fc.weight, fc.bias",),
        "note",
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint holds the mean and deviation of its images",
        "The model takes them from the config's `data_preprocessor` instead.",
        "nothing needs doing, if no other key is listed and the config has the values of its training",
        (UNEXPECTED + "data_preprocessor.mean, data_preprocessor.std",),
        "note",
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint and the model do not match",
        "mmdet goes on, and whatever did not load keeps its random start. If only the unexpected keys "
        "start with `backbone.`, a whole detector was given as `pretrained`: it belongs in `load_from`.",
        EXPLAIN,
        (UNEXPECTED.strip(), MISSING.strip(), "size mismatch for ...: copying a param"),
        "warning",
        is_vague=True,
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint's format is newer than torch",
        "From 1.6 on, torch saves zip files. A converted file has the older format, which all read.",
        "mmmigrate weights convert CKPT -o new.pth",
        ("is a zip archive (did you mean to use torch.jit.load()?)",),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "training cannot resume from this checkpoint",
        "Its training state is that of another release or another model.",
        "add 'mmmigrate.hook' to `custom_imports`, or give the file as `load_from` and do not resume",
        (
            "KeyError: 'message_hub'",
            "ValueError: loaded state dict {contains a parameter group,has a different number of parameter}",
        ),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint holds only weights, and training was to resume from it",
        "Published checkpoints have neither the epoch nor the optimizer's state.",
        "give the file as `load_from`, and do not resume",
        ("in resume ... KeyError: '{epoch,iter,meta}'",),
    ),
    Cause(
        WEIGHTS_DO_NOT_FIT,
        "the checkpoint is damaged, or holds something else",
        "A download was cut off or saved a web page, the file holds a whole pickled model, or `prefix` is "
        "wrong.",
        EXPLAIN,
        (
            "RuntimeError: No state_dict found in checkpoint file",
            "failed finding central directory",
            "UnpicklingError: invalid load key",
            "unexpected EOF, expected ... more bytes",
            "AssertionError: ... is not in the pretrained model",
        ),
    ),
)
