title: "Chao 2021, Table VI: the Salient360! 2018 benchmark"
metrics: [kld, cc, sim, nss, auc_judd]
groups:
  - name: Salient360! 2018 benchmark
    impossible: the organisers keep the gaze of its 26 test pictures hidden
    rows:
      - {label: "SJTU model", published: [1.238, 0.520, 0.573, 1.397, 0.820], quoted: true}
      - {label: "Wuhan University", published: [0.899, 0.607, 0.612, 1.617, 0.822], quoted: true}
      - {label: "SalGAN360", published: [0.739, 0.642, 0.635, 1.585, 0.820]}
      - {label: "MV-SalGAN360", published: [0.726, 0.653, 0.644, 1.646, 0.829]}
