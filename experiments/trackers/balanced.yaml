# The default tracker. The prompted frame is remembered with the same context as the frames that are searched.
detector:
  class_path: lightning_vos.tracking.sam_matcher.SamMatcher
  init_args:
    size: 448
    prompt_size: 896
    recent: 4
    spacing: 6
    remember_above: 0.3
    glances: 2
    sure_above: 0.8
    probation: 20
    int8: true
    thin_memory: true
    anchor_margin: 0.2
    anchor_least: 200
    anchor_bias: 1.0
motion:
  class_path: lightning_vos.tracking.motion.KalmanPrior
  init_args:
    acceleration: 1.0
    measurement: 1.0
    first_velocity: 3.0
    coasting: 0.8
search:
  class_path: lightning_vos.tracking.fitted_region.FittedRegion
  init_args:
    margin: 0.2
    least: 200
rescorer:
  class_path: lightning_vos.tracking.in_view.BestInView
  init_args:
    threshold: 0.1
    motion: 0.3
    steadiness: 0.5
    rivalry: 0.7
box_rule: prompted
overlap: surest_for_size
