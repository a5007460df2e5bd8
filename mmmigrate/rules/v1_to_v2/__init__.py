"""From 0.6 and 1.x to 2.0."""

from mmmigrate.rules.v1_to_v2 import anchors, backbone, classes, datasets, layers, losses, roi_head, training

RULES = [
    # It goes by where the heads stand, so it runs before they move.
    classes.drop_background_class,
    layers.rename_normalize,
    layers.configure_activation,
    layers.configure_mask_upsampling,
    backbone.name_deformable_convolution,
    backbone.make_plugins,
    losses.write_losses,
    losses.rename_hard_negative_arguments,
    anchors.make_anchor_generator,
    anchors.make_bbox_coder,
    anchors.use_legacy_geometry,
    roi_head.rename_shared_fc_head,
    roi_head.make_roi_head,
    roi_head.drop_keep_all_stages,
    training.keep_low_quality_matches,
    training.count_proposals_in_total,
    training.rename_paramwise_options,
    training.keep_factors_of_unnamed_norms,
    training.bypass_shared_parameters,
    training.drop_allreduce_options,
    training.name_evaluation_metrics,
    datasets.rename_imgs_per_gpu,
    datasets.report_stored_labels,
    datasets.make_pipelines,
    datasets.update_early_transforms,
]
