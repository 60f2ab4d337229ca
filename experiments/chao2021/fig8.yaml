title: "Chao 2021, Fig. 8: fine-tuning with each loss"
metrics: [kld, cc, nss, auc_judd]
claims:
  - text: "Fine-tuning helps"
    better: "adaptive with stretch weights"
    than: ["no fine-tuning"]
  - text: "Adaptive weights beat fixed ones in NSS and AUC"
    better: "adaptive"
    than: ["KLD − CC − NSS", "10·KLD − 2·CC − NSS"]
    metrics: [nss, auc_judd]
  - text: "Combined losses beat BCE in NSS and AUC"
    better: "adaptive"
    than: ["BCE"]
    metrics: [nss, auc_judd]
  - text: "Stretch weights improve CC and NSS"
    better: "adaptive with stretch weights"
    than: ["adaptive"]
    metrics: [cc, nss]
groups:
  - name: FoV90
    data: salient2017
    rows:
      - label: "no fine-tuning"
        run: "@untuned90"
      - label: "BCE"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=90 loss=bce"
      - label: "KLD − CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=90 loss=fixed1"
      - label: "10·KLD − 2·CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=90 loss=fixed10"
      - label: "adaptive"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=90 loss=adaptive"
      - label: "adaptive with stretch weights"
        run: "@fov90"
  - name: FoV120
    data: salient2017
    rows:
      - label: "no fine-tuning"
        run: "@untuned120"
      - label: "BCE"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=120 loss=bce"
      - label: "KLD − CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=120 loss=fixed1"
      - label: "10·KLD − 2·CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=120 loss=fixed10"
      - label: "adaptive"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=120 loss=adaptive"
      - label: "adaptive with stretch weights"
        run: "@fov120"
  - name: FoV360
    data: salient2017
    rows:
      - label: "no fine-tuning"
        run: "@untuned360"
      - label: "BCE"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=360 loss=bce"
      - label: "KLD − CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=360 loss=fixed1"
      - label: "10·KLD − 2·CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=360 loss=fixed10"
      - label: "adaptive"
        run: "experiment=chao2021/branch start_from=@salgan views.fov=360 loss=adaptive"
      - label: "adaptive with stretch weights"
        run: "@fov360"
