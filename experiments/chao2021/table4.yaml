title: "Chao 2021, Table IV: the end-to-end structure against linear fusion"
metrics: [kld, cc, nss, auc_judd]
claims:
  - text: "Linear fusion beats the end-to-end structure"
    better: "MV-SalGAN360"
    than: ["End-to-end structure"]
groups:
  - name: Salient360! 2017
    data: salient2017
    rows:
      - label: "End-to-end structure"
        run: "experiment=chao2021/combinator start_from=@salgan"
        published: [0.390, 0.633, 0.918, 0.730]
      - label: "MV-SalGAN360"
        run: "@mv_salgan360"
        published: [0.363, 0.662, 0.978, 0.747]
