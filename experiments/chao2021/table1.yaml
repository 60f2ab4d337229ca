title: "Chao 2021, Table I: four FoVs with the pretrained SalGAN"
metrics: [kld, cc, sim, nss, auc_judd, sauc]
claims:
  - text: "Before fine-tuning, FoV 90+120+360 beats each of its parts"
    better: "FoV90+120+360"
    than: ["FoV90", "FoV120", "FoV360"]
    metrics: [cc, nss]
groups:
  - name: Salient360! 2017
    data: salient2017
    stand_in: false
    rows:
      - label: "FoV60"
        run: "@untuned60"
        published: [0.627, 0.592, 0.645, 0.481, 0.626, 0.616]
      - label: "FoV90"
        run: "@untuned90"
        published: [0.477, 0.648, 0.688, 0.611, 0.665, 0.648]
      - label: "FoV120"
        run: "@untuned120"
        published: [0.398, 0.636, 0.699, 0.718, 0.693, 0.689]
      - label: "FoV360"
        run: "@untuned360"
        published: [1.236, 0.452, 0.598, 0.810, 0.708, 0.752]
      - label: "FoV60+90+120"
        run: "experiment=chao2021/fusion fusion.branches=[@untuned60,@untuned90,@untuned120] fusion.alpha=0.333333 fusion.beta=0.333333 seed=0"
        published: [0.422, 0.672, 0.708, 0.666, 0.679, 0.669]
      - label: "FoV90+120+360"
        run: "experiment=chao2021/fusion fusion.branches=[@untuned90,@untuned120,@untuned360] fusion.alpha=0.333333 fusion.beta=0.333333 seed=0"
        published: [0.377, 0.654, 0.706, 0.850, 0.719, 0.717]
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "FoV60"
        run: "@untuned60"
        published: [0.961, 0.547, 0.609, 0.816, 0.701, 0.629]
      - label: "FoV90"
        run: "@untuned90"
        published: [0.737, 0.591, 0.640, 0.874, 0.729, 0.641]
      - label: "FoV120"
        run: "@untuned120"
        published: [0.670, 0.586, 0.648, 0.919, 0.741, 0.645]
      - label: "FoV360"
        run: "@untuned360"
        published: [1.413, 0.426, 0.555, 0.986, 0.734, 0.588]
      - label: "FoV60+90+120"
        run: "experiment=chao2021/fusion fusion.branches=[@untuned60,@untuned90,@untuned120] fusion.alpha=0.333333 fusion.beta=0.333333 seed=0"
        published: [0.711, 0.617, 0.654, 0.927, 0.738, 0.649]
      - label: "FoV90+120+360"
        run: "experiment=chao2021/fusion fusion.branches=[@untuned90,@untuned120,@untuned360] fusion.alpha=0.333333 fusion.beta=0.333333 seed=0"
        published: [0.650, 0.615, 0.658, 1.027, 0.755, 0.645]
