title: "Chao 2021, Fig. 7: mean and σ of each loss term during training"
metrics: [kld, cc, nss, auc_judd]
plot: losses
note: The paper reports that only under adaptive weights do the three terms improve. curves.csv has the curves.
groups:
  - name: Flat pictures
    data: flat
    rows:
      - label: "(a) BCE"
        run: "@salgan_bce"
  - name: Salient360! 2017
    data: salient2017
    rows:
      - label: "(b) KLD − CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan loss=fixed1"
      - label: "(c) 10·KLD − 2·CC − NSS"
        run: "experiment=chao2021/branch start_from=@salgan loss=fixed10"
      - label: "(d) adaptive"
        run: "experiment=chao2021/branch start_from=@salgan loss=adaptive"
