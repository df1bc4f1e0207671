"""Images with annotated objects: COCO, YOLO and Pascal VOC."""
