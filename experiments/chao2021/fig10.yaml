title: "Chao 2021, Fig. 10: scores over the fusion weights (α, β)"
metrics: [kld, cc, nss, auc_judd]
plot: weights
note: The plot shows the validation pictures, on which the choice is made; the paper plots its test pictures.
claims:
  - text: "The narrow FoVs give the best CC"
    better: "the paper's best CC"
    than: ["the paper's best AUC"]
    metrics: [cc]
  - text: "A large share of FoV360 gives the best AUC"
    better: "the paper's best AUC"
    than: ["the paper's best CC"]
    metrics: [auc_judd]
groups:
  - name: Salient360! 2017
    data: salient2017
    rows:
      - label: "chosen on validation"
        run: "@mv_salgan360"
      - label: "the paper's choice"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360] fusion.alpha=0.2 fusion.beta=0.5"
        published: [0.363, 0.662, 0.978, 0.747]
      - label: "the paper's best KLD"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360] fusion.alpha=0.5 fusion.beta=0.4"
      - label: "the paper's best CC"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360] fusion.alpha=0.6 fusion.beta=0.4"
      - label: "the paper's best NSS"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360] fusion.alpha=0.1 fusion.beta=0.3"
      - label: "the paper's best AUC"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120,@fov360] fusion.alpha=0.1 fusion.beta=0.1"
