"""What mmdet reads from each format of annotations: COCO, VOC and its own middle format."""
