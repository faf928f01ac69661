"""From detections and a few checked plots to a total that can be published."""
