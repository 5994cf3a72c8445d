title: What each idea adds to the tracker fast
sets:
  - {name: DAVIS, dataset: davis2016, split: val, every: 5}
  - {name: OTB, dataset: otb2015}
  - {name: Cuts, dataset: folder, protocol: long-term}
  - {name: Twins, dataset: davis2017}
columns:
  - {set: DAVIS, metric: J&F}
  - {set: OTB, metric: AUC}
  - {set: Cuts, metric: F_score, heading: F-score}
  - {set: Twins, metric: J&F}
baseline: fast
rows:
  - {name: fast, tracker: fast}
  - {name: No crop, tracker: fast, settings: [search=null, detector.anchor_margin=100], sets: [DAVIS]}
  - {name: First mask at 320 px, tracker: fast, settings: [detector.prompt_size=320], sets: [DAVIS]}
  - {name: No least region, tracker: fast, settings: [search.least=0, detector.anchor_least=0], sets: [OTB]}
  - {name: No Kalman filter, tracker: fast, settings: [motion=null], sets: [DAVIS]}
  - {name: No prediction as evidence, tracker: fast, settings: [rescorer.motion=0], sets: [DAVIS]}
  - {name: No refitted look, tracker: fast, settings: [search.refit=0], sets: [DAVIS]}
  - {name: No likeness, tracker: fast, settings: [detector.verify=false], sets: [Cuts]}
  - {name: No probation, tracker: fast, settings: [detector.probation=0], sets: [Cuts]}
  - {name: No size as evidence, tracker: fast, settings: [rescorer.steadiness=0], sets: [DAVIS, OTB]}
  - {name: No bias to the first frame, tracker: fast, settings: [detector.anchor_bias=0], sets: [OTB]}
  - name: No rivalry
    tracker: fast
    settings: [rescorer.rivalry=0, overlap=surest]
    sets: [Twins]
  - {name: No tiles, tracker: fast, settings: [search.tile=null], sets: [Cuts]}
  - {name: No int8, tracker: fast, settings: [detector.int8=false], sets: [DAVIS]}
  - {name: No glances, tracker: fast, settings: [detector.glances=0], sets: [DAVIS]}
  - {name: Whole memories, tracker: fast, settings: [detector.thin_memory=false], sets: [DAVIS]}
  - name: With camera motion
    tracker: fast
    settings: [camera=lightning_vos.tracking.camera.stage.HomographyCamera]
    sets: [DAVIS]
  - name: With the learned prior
    tracker: fast
    settings: [motion=lightning_vos.tracking.learned_motion.LearnedPrior]
    sets: [DAVIS]
  - name: With tracklets
    tracker: fast
    settings: [rescorer=lightning_vos.tracking.rescoring.TrackletRescorer, rescorer.threshold=0.1]
    sets: [DAVIS]
notes:
  - Each row changes one thing, and is run on the sets where that should show most.
  - Cuts is a folder of long-term sequences, such as those that benchmarks/cuts.py writes.
  - Twins is a dataset in DAVIS 2017's layout with several objects, such as the one that benchmarks/twins.py writes.
  - OTB's Biker, Deer and Freeman1 are among the clips that the settings are tuned on.
