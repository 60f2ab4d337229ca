title: "Chao 2021, Table V: comparison on Salient360! 2017"
metrics: [kld, cc, nss, auc_judd]
claims:
  - text: "MV-SalGAN360 beats SalGAN on the whole panorama"
    better: "MV-SalGAN360"
    than: ["SalGAN"]
  - text: "MV-SalGAN360 beats SalGAN360"
    better: "MV-SalGAN360"
    than: ["SalGAN360"]
groups:
  - name: Salient360! 2017
    data: salient2017
    rows:
      - {label: "Maugey et al.", published: [0.585, 0.448, 0.506, 0.644], quoted: true}
      - {label: "Zhang et al.", published: [null, 0.409, 0.699, 0.659], quoted: true}
      - {label: "SalNet360", published: [0.458, 0.548, 0.755, 0.701], quoted: true}
      - label: "SalGAN"
        run: "@untuned360"
        published: [1.236, 0.452, 0.810, 0.708]
      - {label: "Startsev et al.", published: [0.42, 0.62, 0.81, 0.72], quoted: true}
      - {label: "GBVS360", published: [0.698, 0.527, 0.851, 0.714], quoted: true}
      - {label: "BMS360", published: [0.599, 0.554, 0.936, 0.736], quoted: true}
      - {label: "SalGAN&FSM", published: [0.896, 0.512, 0.910, 0.723], quoted: true}
      - {label: "Zhu et al.", published: [0.481, 0.532, 0.918, 0.734], quoted: true}
      - {label: "Ling et al.", published: [0.477, 0.550, 0.939, 0.736], quoted: true}
      - label: "SalGAN360"
        run: "@salgan360"
        published: [0.431, 0.659, 0.971, 0.746]
      - label: "MV-SalGAN360"
        run: "@mv_salgan360"
        published: [0.363, 0.662, 0.978, 0.747]
