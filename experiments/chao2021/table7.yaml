title: "Chao 2021, Table VII: Saliency in VR, with the models of Table V"
metrics: [kld, cc, nss, auc_judd]
groups:
  - name: Saliency in VR
    data: vr
    trained_on: salient2017
    rows:
      - {label: "Startsev et al.", published: [5.666, 0.431, 1.148, 0.754], quoted: true}
      - {label: "SalNet360", published: [5.849, 0.390, 1.200, 0.772], quoted: true}
      - label: "SalGAN"
        run: "checkpoint=@untuned360"
        published: [5.280, 0.361, 1.236, 0.783]
      - {label: "SalGAN&FSM", published: [5.333, 0.375, 1.286, 0.794], quoted: true}
      - label: "SalGAN360"
        run: "checkpoint=@salgan360"
        published: [4.659, 0.488, 1.530, 0.829]
      - label: "MV-SalGAN360"
        run: "checkpoint=@mv_salgan360"
        published: [4.325, 0.507, 1.551, 0.830]
